// The viewer's heat map, statistics and comparison, against ggml's values and NumPy's statistics.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fixturePath, modelFixture } from '../support/fixtures.mjs';
import { until } from '../support/server.mjs';
import {
  addressHolds,
  button,
  coloursAt,
  fact,
  heatMapDrawn,
  numberFact,
  setUpViewer,
} from '../support/viewer.mjs';
import { ggufFile } from '../support/writers.mjs';

const { visit, models } = await setUpViewer();
const url = models.url('/gguf-mixed/model.gguf');
const { tensors } = modelFixture('gguf-mixed');
const reference = JSON.parse(readFileSync(fixturePath('inspect.json'), 'utf8'));

/** The page shows five digits. */
async function assertFact(page, name, expected) {
  const shown = await numberFact(page, name);
  assert.ok(Math.abs(shown - expected) <= 1e-4 * Math.abs(expected), `${name} is ${shown}, not ${expected}`);
}

/** Checks that each cell of a row is orange if positive and blue if negative. The view is centred on column 80. */
async function assertSigns(page, row, zoom) {
  const strong = 0.2 * Math.max(...row.map(Math.abs));
  const columns = [...row.keys()].filter(
    (column) => Math.abs(column - 80) <= 20 && Math.abs(row[column]) > strong,
  );
  assert.ok(columns.length > 10);
  await heatMapDrawn(page);
  const colours = await coloursAt(
    page,
    columns.map((column) => [(column - 80) * zoom, 0]),
  );
  assert.deepEqual(
    colours.map(([red, , blue]) => red > blue),
    columns.map((column) => row[column] > 0),
  );
}

for (const colorScheme of ['light', 'dark']) {
  test(`colours each cell by its value, in ${colorScheme}`, async () => {
    const page = await visit({ url, tensor: 'token_embd.weight', view: '80.5,6.5,13.5' }, async (page) => {
      await page.emulateMedia({ colorScheme });
    });
    await assertSigns(page, tensors['token_embd.weight'].values.subarray(6 * 160, 7 * 160), 13.5);
    const background = await page.locator('body').evaluate((body) => getComputedStyle(body).backgroundColor);
    assert.equal(background === 'rgb(255, 255, 255)', colorScheme === 'light');
  });
}

test('marks values that are not finite, and leaves the spare cells of a folded vector empty', async () => {
  const data = Float32Array.of(Number.NaN, 0, Number.POSITIVE_INFINITY);
  models.files['/nan.gguf'] = ggufFile({ tensors: [{ name: 'v', dtype: 'F32', shape: [3], data }] });
  const page = await visit({ url: models.url('/nan.gguf') });
  await heatMapDrawn(page);
  const [nan, zero, infinity, spare] = await coloursAt(page, [
    [-9, -9],
    [9, -9],
    [-9, 9],
    [9, 9],
  ]);
  assert.deepEqual([nan, infinity], Array(2).fill([0xd9, 0x26, 0xd9, 0xff]));
  assert.ok(zero.every((channel) => channel > 240) && spare[3] < 64);
  assert.deepEqual([await fact(page, 'NaN'), await fact(page, 'Infinite')], ['1', '1']);
});

test('gives the value, block and byte offset of a clicked element', async () => {
  const page = await visit({ url, tensor: 'blk.0.attn_q.weight', view: '300.5,2.5,20' });
  await heatMapDrawn(page);
  await page.locator('canvas').click();
  assert.equal(await fact(page, 'Index'), '[2, 300]');
  assert.equal(
    Math.fround(await numberFact(page, 'Value')),
    tensors['blk.0.attn_q.weight'].values[2 * 512 + 300],
  );
  // Q4_K has 256 values in 144 bytes.
  assert.deepEqual(
    [await fact(page, 'Block'), await fact(page, 'Place in block'), await fact(page, 'Byte in tensor')],
    ['5', '44', '720'],
  );
});

test('an address brings back the tensor, slice, view and element', async () => {
  const name = 'blk.0.ffn_up_exps.weight';
  const page = await visit({ url });
  await page.getByRole('treeitem', { name: 'ffn_up_exps' }).click();
  await page.getByRole('spinbutton', { name: 'Slice' }).fill('2');
  await addressHolds(page, 'slice', '2');
  const { mean, std, min, max } = reference[name].slices[2];
  await heatMapDrawn(page);
  for (const [label, value] of Object.entries({
    Mean: mean,
    'Standard deviation': std,
    Minimum: min,
    Maximum: max,
  })) {
    await assertFact(page, label, value);
  }

  const region = (page) => page.locator('.readout').textContent();
  const { x, y, width, height } = await page.locator('canvas').boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.mouse.wheel(0, -400);
  await addressHolds(page, 'view');
  await page.locator('canvas').click();
  const column = async (page) => JSON.parse(await fact(page, 'Index'))[2];
  const before = await column(page);
  await page.mouse.down();
  await page.mouse.move(x + 20, y + height / 2, { steps: 3 });
  await page.mouse.up();
  await page.locator('canvas').click();
  await page.mouse.move(0, 0);
  await until(async () => (await column(page)) > before + 3);
  await addressHolds(page, 'cell', `${await column(page)},3`);

  const copy = await visit(new URL(page.url()).search);
  await heatMapDrawn(copy);
  assert.equal(await region(copy), await region(page));
  assert.equal(await fact(copy, 'Index'), await fact(page, 'Index'));
});

test('measures and draws the difference between two quantizations', async () => {
  const name = 'token_embd.weight';
  const page = await visit({ url, tensor: name, view: '80.5,6.5,13.5' });
  const compare = models.url('/gguf-mixed-f16/model.gguf');
  await page.getByLabel('URL to compare with').fill(compare);
  await button(page, 'Compare').click();
  const { rmse, maxError, cosine } = reference[name].comparison;
  await assertFact(page, 'RMSE', rmse);
  await assertFact(page, 'Largest error', maxError);
  assert.equal(await fact(page, 'Cosine similarity'), cosine.toPrecision(7));

  const other = modelFixture('gguf-mixed-f16').tensors[name].values;
  const differences = tensors[name].values.map((value, index) => value - other[index]);
  await assertSigns(page, differences.subarray(6 * 160, 7 * 160), 13.5);
  await addressHolds(page, 'compare', compare);

  const copy = await visit(new URL(page.url()).search);
  await assertFact(copy, 'RMSE', rmse);
  await button(copy, 'Remove').click();
  await addressHolds(copy, 'compare', null);
});

for (const behaviour of [{ ranges: 'ignore' }, { gzip: 'whole' }, { cors: 'hide' }]) {
  test(`shows values from a server with ${JSON.stringify(behaviour)}`, async () => {
    models.reset(behaviour);
    const page = await visit({ url, tensor: 'token_embd.weight', view: '80.5,6.5,13.5', cell: '83,1' });
    const { values } = tensors['token_embd.weight'];
    await assertSigns(page, values.subarray(6 * 160, 7 * 160), 13.5);
    await assertFact(page, 'Value', values[243]);
    await assertFact(page, 'Maximum', reference['token_embd.weight'].slices[0].max);
  });
}

const LARGE = [
  ['Q4_K', [128_256, 8192]],
  ['Q6_K', [8192, 28_672]],
  ['BF16', [16, 5120, 13_824]],
  ['F32', [4096, 262_144]],
  ['Q2_K', [262_144, 512]],
];

function serveLargeModel() {
  const tensors = [...LARGE, ['F32', [65_536, 16_384]]].map(([dtype, shape], index) => ({
    name: `t${index}`,
    dtype,
    shape,
  }));
  models.files['/large.gguf'] = ggufFile({ tensors });
  assert.ok(models.files['/large.gguf'].size > 10e9);
  return models.url('/large.gguf');
}

for (const [index, [dtype, shape]] of LARGE.entries()) {
  test(`the first heat map of ${dtype} ${shape.join('×')} in a 10 GB model downloads under 8 MB`, async () => {
    const page = await visit({ url: serveLargeModel(), tensor: `t${index}` });
    await heatMapDrawn(page);
    await button(page, /^Compute \(downloads [\d.]+ [MG]B\)/).waitFor();
    assert.equal(await button(page, 'Read this view').count(), 0);
    assert.deepEqual(
      (
        await coloursAt(page, [
          [0, 0],
          [200, 200],
        ])
      ).map((colour) => colour[3]),
      [255, 255],
    );
    const requests = models.log.filter(({ method }) => method === 'GET');
    assert.ok(
      models.bytesSent < 8e6 && requests.length <= 8,
      `${models.bytesSent} bytes in ${requests.length} requests`,
    );
  });
}

test('a costly view or statistic waits for consent, and can be cancelled', async () => {
  const page = await visit({ url: serveLargeModel(), tensor: 't1' });
  await heatMapDrawn(page);
  models.reset({ bytesPerSecond: 1e6 });
  await button(page, 'Fit').click();
  await button(page, /^Read this view \(downloads [\d.]+ MB in 128 requests\)/).waitFor();
  assert.equal(models.log.length, 0);

  await button(page, 'Compute').click();
  await until(() => models.bytesSent > 0);
  await button(page, 'Cancel').click();
  await models.idle();
  await button(page, 'Read this view').click();
  await until(() => models.openRequests > 0);
});
