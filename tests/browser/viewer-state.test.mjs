// What the viewer keeps across a reload, Back, a shared address and a stray click.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixturePath } from '../support/fixtures.mjs';
import { until } from '../support/server.mjs';
import {
  addressHolds,
  asPhone,
  button,
  drop,
  enter,
  fact,
  heatMapDrawn,
  inSight,
  search,
  searchBox,
  setUpViewer,
  shownTensor,
  tab,
} from '../support/viewer.mjs';

const { visit, models, serve } = await setUpViewer();
const mixed = models.url('/gguf-mixed/model.gguf');
const serveLarge = () =>
  serve('large.gguf', { tensors: [{ name: 'big', dtype: 'F32', shape: [9000, 4000] }] });

/** The first and last row and column that the heat map shows. */
async function regionOf(page) {
  await heatMapDrawn(page);
  const [top, bottom, left, right] = (await page.locator('.readout').textContent()).match(/\d+/g).map(Number);
  return { top, bottom, left, right };
}

test('an address brings its cell into view, in a window of any size', async () => {
  // The second has no view, and its cell is far from the corner that a large tensor opens on.
  for (const [x, y, view] of [
    [2030, 5020, '2000,5000,12'],
    [3900, 8800, ''],
  ]) {
    const page = await visit({ url: serveLarge(), cell: `${x},${y}`, view }, asPhone);
    const { top, bottom, left, right } = await regionOf(page);
    assert.ok(
      top <= y && y <= bottom && left <= x && x <= right,
      JSON.stringify({ top, bottom, left, right }),
    );
    assert.ok(await inSight(page.locator('canvas')));
  }
});

test('searches, choices and the load form outlast a reload and Back', async () => {
  const page = await visit();
  await search(page, 'tensors', 'ffn');
  await page.getByLabel('Form to load in').selectOption('f16');
  const lists = [
    ['Metadata', 'metadata', 'license', 'general.license.link'],
    ['Load plan', 'routes', 'attn_k', 'blk.1.attn_k.weight'],
    ['Vocabulary', 'tokens', 'the', 'Ġtheir'],
  ];
  for (const [view, noun, query, item] of lists) {
    await tab(page, view);
    await search(page, noun, query);
    await page.getByRole('listbox').getByRole('option', { name: item }).first().click();
  }
  await addressHolds(page, 'token');

  async function assertKept() {
    assert.equal(await searchBox(page, 'tensors').inputValue(), 'ffn');
    assert.equal(await page.getByRole('treeitem').count(), 4);
    assert.equal(await page.getByLabel('Form to load in').inputValue(), 'f16');
    for (const [view, noun, query, item] of lists) {
      await tab(page, view);
      assert.equal(await searchBox(page, noun).inputValue(), query);
      await page.getByRole('listbox').getByRole('option', { name: item, selected: true }).waitFor();
      await page.getByRole('region', { name: 'Details' }).getByText(item).waitFor();
    }
  }
  await page.reload();
  await assertKept();

  await enter(page, mixed);
  await page.getByRole('heading', { name: 'model.gguf' }).waitFor();
  assert.equal(await searchBox(page, 'tensors').inputValue(), '');
  await page.goBack();
  await page.getByRole('heading', { name: 'sample.gguf' }).waitFor();
  await assertKept();
});

test('going back to a dropped model, or reloading it, asks for the files and then restores the view', async () => {
  const page = await visit();
  const dropModel = () => drop(page, fixturePath('models/gguf-mixed'), ['model.gguf']);
  await heatMapDrawn(page);
  await dropModel();
  await page.getByRole('treeitem', { name: 'ffn_up_exps' }).click();
  await enter(page, 'sample.gguf');
  await page.getByRole('heading', { name: 'sample.gguf' }).waitFor();

  for (const leave of [() => page.goBack(), () => page.reload()]) {
    await leave();
    await page.getByText('This view was of “model.gguf” on your computer').waitFor();
    await dropModel();
    assert.equal(await shownTensor(page), 'blk.0.ffn_up_exps.weight');
    assert.equal(new URL(page.url()).search, '');
  }
});

test('a comparison keeps the statistics and the contrast', async () => {
  const url = serve('middling.gguf', { tensors: [{ name: 'w', dtype: 'F32', shape: [600, 1000] }] });
  const page = await visit({ url });
  await button(page, 'Compute').click();
  const mean = await fact(page, 'Mean');
  await page.getByLabel('Contrast').fill('2');
  await page.getByLabel('URL to compare with').fill(url);
  for (const [action, outcome] of [
    ['Compare', 'Remove'],
    ['Remove', 'Compare'],
  ]) {
    await button(page, action).click();
    await button(page, outcome).waitFor();
    assert.equal(await button(page, 'Compute').count(), 0);
    assert.equal(await fact(page, 'Mean'), mean);
    assert.equal(await page.getByLabel('Contrast').inputValue(), '2');
  }
  await addressHolds(page, 'contrast', '2');
});

test('a double click is one press, except on the zoom buttons', async () => {
  const page = await visit({ url: serveLarge() });
  const before = await regionOf(page);
  await button(page, 'Zoom in').dblclick();
  await addressHolds(page, 'view');
  await until(async () => {
    const { left, right } = await regionOf(page);
    return right - left < (before.right - before.left) / 3;
  });

  models.reset({ hang: true });
  await button(page, 'Load to GPU').dblclick();
  await until(() => models.openRequests > 0);
  await button(page, 'Cancel').dblclick();
  await page.getByText('Cancelled.').waitFor();
  await models.idle();

  const compute = button(page, 'Compute');
  await compute.dblclick({ position: { x: (await compute.boundingBox()).width - 20, y: 15 } });
  await page.getByRole('progressbar', { name: 'Compute' }).waitFor();
});

test('opening can be cancelled, and tried again', async () => {
  models.behaviour = { hang: true };
  const page = await visit({ url: mixed });
  await until(() => models.openRequests > 0);
  await button(page, 'Cancel').click();
  await models.idle();
  models.reset();
  await button(page, 'Try again').click();
  await heatMapDrawn(page);
});
