// What the viewer makes of the things that visitors type and drop, and what it tells them.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fixturePath } from '../support/fixtures.mjs';
import {
  addressHolds,
  button,
  drop,
  enter,
  fact,
  heatMapDrawn,
  inSight,
  setUpViewer,
  shownTensor,
  tab,
} from '../support/viewer.mjs';

const { visit, models } = await setUpViewer();
const mixed = models.url('/gguf-mixed/model.gguf');
/** Words that only a programmer could act on. */
const JARGON = /`|\bPass\b|headers|Authorization/;

test('says what is wrong with something that is no link, and keeps the model open', async () => {
  const page = await visit();
  for (const [text, complaint] of [
    ['   ', /^Enter the link to a GGUF/],
    ['the best llama', /^The viewer cannot follow that/],
    ['s3://bucket/model.gguf', /^The viewer cannot follow that/],
    ['C:\\models\\model.gguf', /Choose the file, or drop it/],
    ['~/model.gguf', /Choose the file, or drop it/],
  ]) {
    await enter(page, text);
    assert.match(await page.getByRole('alert').textContent(), complaint);
  }
  await heatMapDrawn(page);
  await page.getByLabel('URL to compare with').press('Enter');
  assert.match(await page.getByRole('alert').textContent(), /^Enter the link/);
});

test('completes a link that has no scheme', async () => {
  // Every HTTPS request is answered here, so none leaves the browser.
  const page = await visit({}, (page) =>
    page.route(/^https:/, (route) => route.fulfill({ path: fixturePath('models/gguf-mixed/model.gguf') })),
  );
  for (const url of [mixed, 'https://models.example/a/b.gguf']) {
    await enter(page, url.replace(/^\w+:\/\//, ''));
    await addressHolds(page, 'url', url);
    await heatMapDrawn(page);
  }
});

test('offers the models further down a dropped folder, or says that there are none', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'tensorferry-drop-'));
  t.after(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'empty'));
  cpSync(fixturePath('models/awq'), join(folder, 'pipeline/encoder'), { recursive: true });
  cpSync(fixturePath('models/gguf-split'), join(folder, 'pipeline/small/gguf'), { recursive: true });
  const page = await visit();
  await heatMapDrawn(page);
  await drop(page, folder, ['empty']);
  assert.match(await page.getByRole('alert').textContent(), /^The folder “empty” holds no GGUF file/);

  await drop(page, folder, ['pipeline']);
  await page.getByText('“pipeline” has no model at its top').waitFor();
  assert.deepEqual(await page.locator('.choices button').allTextContents(), [
    'pipeline/encoder',
    'pipeline/small/gguf',
  ]);
  await button(page, 'pipeline/small/gguf').click();
  await page.getByText(/3\sfiles/).waitFor();

  await drop(page, fixturePath('models'), ['awq', 'gptq']);
  await button(page, 'gptq').click();
  await page.getByRole('list', { name: 'Size by type' }).getByText(/gptq/i).waitFor();
});

test('says when a token is refused or has expired, and lets it be replaced and forgotten', async () => {
  const accept = (token) => {
    models.behaviour = ({ headers }) => (headers.authorization === `Bearer ${token}` ? {} : { status: 401 });
  };
  accept('first');
  const page = await visit({ url: mixed, tensor: 'token_embd.weight' });
  async function useToken(after, token) {
    const alert = page.getByRole('alert').filter({ hasText: after });
    assert.doesNotMatch(await alert.textContent(), JARGON);
    await alert.getByLabel('Access token').fill(token);
    await page.keyboard.press('Enter');
  }
  await useToken('refused access', 'wrong');
  await useToken('did not accept your token', 'first');
  await heatMapDrawn(page);
  await fact(page, 'Mean');

  accept('second');
  await page.locator('canvas').click();
  await useToken('have expired', 'second');
  await fact(page, 'Value');

  await button(page, 'Forget token').click();
  models.reset();
  await page.locator('canvas').press('ArrowDown');
  await fact(page, 'Value');
  assert.deepEqual([...new Set(models.log.map(({ headers }) => headers.authorization))], [undefined]);
  assert.equal(await button(page, 'Forget token').count(), 0);
});

test('offers a choice among dropped models, and a model in part when shards are missing', async () => {
  const page = await visit();
  await heatMapDrawn(page);
  const shard = 'gguf-split/model-00001-of-00003.gguf';
  await drop(page, fixturePath('models'), ['awq/model.safetensors', shard]);
  await button(page, 'List the models there').click();
  await button(page, '.gguf').click();
  assert.doesNotMatch(await page.getByRole('alert').textContent(), JARGON);
  await button(page, 'Open without the missing files').click();
  await page.getByText('Opened in part').waitFor();
  await heatMapDrawn(page);
});

test('an AWQ file without its config opens on that cause', async () => {
  const page = await visit();
  await heatMapDrawn(page);
  await drop(page, fixturePath('models/awq'), ['model.safetensors']);
  const alert = page.getByRole('alert');
  assert.match(await alert.textContent(), /config\.json is missing.*drop it together with the weights/);
  assert.doesNotMatch(await alert.textContent(), JARGON);
  assert.ok(await inSight(alert));
  assert.match(await shownTensor(page), /_proj\.q?weight$/);
  assert.match(await page.locator('.warning').textContent(), /^2 tensors cannot be read.*config\.json/);

  await tab(page, 'Load plan');
  await page.getByRole('option', { name: 'skipped' }).first().click();
  assert.ok(await inSight(page.getByRole('region', { name: 'Details' }).getByText('config.json is missing')));
});
