// The overview of a whole model, alone and against a second one.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fixturePath } from '../support/fixtures.mjs';
import { until } from '../support/server.mjs';
import {
  addressHolds,
  asPhone,
  button,
  exportedCSV,
  fact,
  heatMapDrawn,
  inSight,
  search,
  setUpViewer,
  shownTensor,
  tensorOf,
} from '../support/viewer.mjs';

const { visit, models, serve } = await setUpViewer();
const verdict = (page, start) => page.locator('.verdict', { hasText: start }).textContent();
const cycle = (name, values) => tensorOf(name, [4, 8], (index) => values[index % values.length]);

/** The texts under a heading of the table. */
async function column(page, heading) {
  const at = (await page.getByRole('columnheader').allTextContents()).indexOf(heading);
  return page.locator(`[role=gridcell]:nth-child(${at + 1})`).allTextContents();
}

const FLAWED = [
  cycle('blk.0.up', [-1, 1]),
  cycle('blk.0.down', [0]),
  cycle('blk.2.up', [-3, 3]),
  cycle('blk.10.up', [-2, 2, Number.NaN, Number.POSITIVE_INFINITY]),
  { name: 'future', dtype: 200, shape: [4, 32], size: 64 },
];

async function scanFlawed(prepare) {
  const page = await visit({ url: serve('flawed.gguf', { tensors: FLAWED }), tab: 'overview' }, prepare);
  await button(page, 'Scan 4 tensors (downloads 512 B)').click();
  await verdict(page, 'Scanned 4 tensors');
  return page;
}

test('a scan puts damage first, and its table sorts and searches', async () => {
  const page = await scanFlawed();
  assert.equal(
    await verdict(page),
    'Scanned 4 tensors. NaNs or infinities in 1 tensor. Only zeros in 1 tensor. Left out: 1 tensor, listed below.',
  );
  assert.deepEqual(await page.getByRole('row').nth(1).getByRole('gridcell').allTextContents(), [
    'blk.10.up',
    'F32',
    '32',
    '0',
    '2',
    '-2',
    '2',
    '0%',
    '8',
    '8',
  ]);
  await page.getByText('Cannot be read: 1').waitFor();

  await button(page, 'Tensor').press('Enter');
  assert.deepEqual(await column(page, 'Tensor'), ['blk.0.down', 'blk.0.up', 'blk.2.up', 'blk.10.up']);
  await button(page, 'Deviation').click();
  assert.deepEqual(await column(page, 'Deviation'), ['3', '2', '1', '0']);
  await button(page, 'Deviation').click();
  await search(page, 'results', 'up');
  await addressHolds(page, 'find-results', 'up');
  await page.reload();
  await button(page, 'Scan').click();
  await verdict(page, 'Scanned 4 tensors');
  assert.deepEqual(await column(page, 'Deviation'), ['1', '2', '3']);
  assert.equal(await page.locator('[aria-sort=ascending]').textContent(), 'Deviation');
});

test('the chart gives each layer, and a row or a bar opens its heat map until Back', async () => {
  const page = await scanFlawed(asPhone);
  assert.equal(await page.locator('html').evaluate((element) => element.scrollWidth), 360);
  const chart = page.getByRole('slider', { name: 'Chart by layer' });
  const readings = [];
  for (const key of ['Home', 'ArrowRight', 'ArrowRight']) {
    await chart.press(key);
    readings.push(await chart.getAttribute('aria-valuetext'));
  }
  assert.deepEqual(readings, [
    'Layer 0: 1 in blk.0.up',
    'Layer 2: 3 in blk.2.up',
    'Layer 10: 2 in blk.10.up. It has NaNs or infinities.',
  ]);
  await page.getByLabel('Figure to chart').selectOption('Share of zeros');
  await page.getByLabel('Tensors to chart').selectOption('blk.*.down');
  assert.equal(await chart.getAttribute('aria-valuetext'), 'Layer 0: 1 in blk.0.down');

  for (const [role, name] of [
    ['gridcell', 'blk.2.up'],
    ['button', 'blk.0.down'],
  ]) {
    await page.getByRole(role, { name }).click();
    await heatMapDrawn(page);
    assert.equal(await shownTensor(page), name);
    await page.goBack();
    await chart.waitFor();
  }
});

test('a scan says its download first, shows progress, and goes on from where it was cancelled', async () => {
  const tensors = Array.from({ length: 20 }, (_, layer) => ({
    name: `blk.${layer}.w`,
    dtype: 'F32',
    shape: [500, 1000],
  }));
  const page = await visit({ url: serve('long.gguf', { tensors }), tab: 'overview' });
  const start = button(page, 'Scan 20 tensors (downloads 40 MB)');
  await start.waitFor();
  assert.ok(models.bytesSent < 2e6, `${models.bytesSent} bytes`);
  models.reset(({ index }) => (index ? { hang: true } : { stallAfter: 9e6 }));
  await start.dblclick();
  await page.getByText(/[\d.]+ [kM]B of 40 MB/).waitFor();
  await verdict(page, /Scanned \d of 20/);
  await button(page, 'Cancel').click();
  await models.idle();

  models.reset();
  const rest = button(page, 'more tensors');
  const [count, megabytes] = (await rest.textContent()).match(/\d+/g).map(Number);
  assert.ok(count < 20 && megabytes === 2 * count);
  await rest.click();
  await verdict(page, 'Scanned 20 tensors');
  assert.equal(models.bytesSent, count * 2e6);
  assert.equal(new Set((await exportedCSV(page)).map(({ name }) => name)).size, 20);
});

test('a second model adds errors, worst first, and what is missing or differs', async () => {
  const page = await visit({
    tab: 'overview',
    url: serve('base.gguf', {
      metadata: [
        ['kept', 'u32', 1],
        ['context', 'u32', 512],
      ],
      tensors: ['same', 'halved', 'turned', 'reshaped', 'dropped'].map((name) => cycle(name, [3, 4])),
    }),
  });
  const compare = serve('tuned.gguf', {
    metadata: [
      ['kept', 'u32', 1],
      ['context', 'u32', 1024],
      ['author', 'string', 'x'],
    ],
    tensors: [
      cycle('same', [3, 4]),
      cycle('halved', [1.5, 2]),
      cycle('turned', [4, -3]),
      tensorOf('reshaped', [8, 4], () => 1),
      cycle('added', [1]),
    ],
  });
  await button(page, 'Scan').click();
  await verdict(page, 'Scanned 5 tensors');
  await page.getByLabel('URL to compare with').fill(compare);
  await page.keyboard.press('Enter');
  await page.getByText('Only in this model: 1').click();
  assert.deepEqual(await page.getByRole('listbox').getByRole('option').allTextContents(), [
    'Only in this modeldropped',
    'Only in the otheradded',
    'Shape differsreshapedHere: 4 × 8 · Other: 8 × 4',
    'Metadata differscontextHere: 512 · Other: 1024',
    'Metadata differsauthorHere: missing · Other: x',
  ]);

  await button(page, 'Compare 3 tensors (downloads 768 B)').click();
  assert.match(await verdict(page, 'Compared 3 tensors'), /2 changed, by a relative error of up to 1.414/);
  assert.deepEqual(await column(page, 'Tensor'), ['turned', 'halved', 'same']);
  assert.deepEqual(await column(page, 'Relative error'), ['1.414', '0.5', '0']);
  assert.deepEqual(await column(page, 'Cosine'), ['0', '1', '1']);

  await page.getByRole('gridcell', { name: 'turned' }).click();
  assert.equal(await fact(page, 'Difference'), '7');
  await page.goBack();
  await button(page, 'Remove').click();
  await verdict(page, 'Scanned 5 tensors');
});

test('the exported figures of two quantizations are NumPy’s', async () => {
  const [url, compare] = ['gguf-mixed', 'gguf-mixed-f16'].map((name) => models.url(`/${name}/model.gguf`));
  const page = await visit({ url, compare, tab: 'overview' });
  await button(page, /^Compare \d+ tensors/).click();
  await verdict(page, /^Compared \d+ tensors/);
  const reference = JSON.parse(readFileSync(fixturePath('inspect.json'), 'utf8'));
  const rows = (await exportedCSV(page)).filter(({ name }) => reference[name]?.comparison);
  assert.ok(rows.length > 2);
  for (const row of rows) {
    for (const figure of ['rmse', 'maxError', 'cosine']) {
      const expected = reference[row.name].comparison[figure];
      assert.ok(Math.abs(row[figure] - expected) <= 1e-6 * Math.abs(expected), `${figure} of ${row.name}`);
    }
  }
});

test('the export keeps names as text', async () => {
  const names = ['=1+1', '-2', '@a', '\t=b', '1.10', 'c,"d"\né'];
  const url = serve('names.gguf', { tensors: [...names.map((name) => cycle(name, [-1])), FLAWED.at(-1)] });
  const page = await visit({ url, tab: 'overview' });
  await button(page, 'Scan').click();
  await verdict(page, 'Scanned 6 tensors');
  const rows = await exportedCSV(page);
  assert.deepEqual(
    rows.map(({ name }) => name),
    ["'=1+1", "'-2", "'@a", "'\t=b", "'1.10", 'c,"d"\né', 'future'],
  );
  assert.equal(rows[0].min, '-1');
  assert.match(rows.at(-1).finding, /^Cannot be read/);
});

test('the table of 30,000 tensors has few rows in the page', async () => {
  const tensors = Array.from({ length: 30_000 }, (_, layer) => ({
    name: `blk.${layer}.w`,
    dtype: 'F32',
    shape: [8],
  }));
  const page = await visit({ url: serve('many.gguf', { tensors }), tab: 'overview' });
  await button(page, 'Scan').click();
  await verdict(page, 'Scanned 30,000 tensors');
  await page.getByRole('grid').press('End');
  await until(async () => (await column(page, 'Tensor')).at(-1) === 'blk.29999.w');
  assert.ok((await page.locator('*').count()) < 1500);

  await page.keyboard.press('Enter');
  assert.equal(await shownTensor(page), 'blk.29999.w');
  await page.goBack();
  const last = page.getByRole('gridcell', { name: 'blk.29999.w' });
  await last.waitFor();
  assert.ok(await inSight(last));
});
