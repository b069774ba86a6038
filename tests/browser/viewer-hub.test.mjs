// Hugging Face repositories in the viewer, against a loopback Hub.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { fixturePath } from '../support/fixtures.mjs';
import { startHub } from '../support/hub.mjs';
import { addressHolds, button, enter, heatMapDrawn, setUpViewer } from '../support/viewer.mjs';

const { visit } = await setUpViewer();
const weights = readFileSync(fixturePath('models/gguf-mixed/model.gguf'));
const hub = await startHub({
  'owner/name': {
    files: {
      'README.md': '#',
      'big/m-big-00001-of-00002.gguf': { size: 3e9 },
      'big/m-big-00002-of-00002.gguf': { size: 2e9 },
      'm-Q4.gguf': weights,
      'm-Q8.gguf': { size: 8e9 },
    },
  },
  'owner/mixed': {
    files: {
      'model.safetensors': readFileSync(fixturePath('models/safetensors-plain/model.safetensors')),
      'm.gguf': weights,
    },
  },
  'owner/gated': { files: { 'm.gguf': weights }, gated: true },
});
after(() => hub.close());

/** Sends the page's requests for the Hub to the loopback one, and lets no HTTPS request leave the browser. */
async function useHub(page) {
  await page.route(/^https:/, (route) => route.abort());
  await page.addInitScript((origin) => {
    const send = globalThis.fetch;
    globalThis.fetch = (url, init) => send(`${url}`.replace('https://huggingface.co', origin), init);
  }, hub.origin);
}

test('lists the models of a repository, and keeps the choice in the address', async () => {
  const page = await visit({ url: 'https://huggingface.co/owner/name' }, useHub);
  await button(page, 'm-Q8.gguf').waitFor();
  assert.deepEqual(await page.locator('.choices li > *').allTextContents(), [
    'big/m-big-00001-of-00002.gguf',
    '5 GB',
    'm-Q4.gguf',
    `${Number((weights.length / 1000).toPrecision(3))} kB`,
    'm-Q8.gguf',
    '8 GB',
  ]);
  await button(page, 'm-Q4.gguf').click();
  await heatMapDrawn(page);

  await page.getByLabel('URL to compare with').fill('owner/name');
  await page.keyboard.press('Enter');
  await button(page, 'm-Q4.gguf').click();
  await addressHolds(page, 'compare-variant');
  await page.reload();
  await page.getByText('No difference among').waitFor();
});

test('opens the main model of a repository, and can list the others', async () => {
  const page = await visit({ url: 'owner/mixed' }, useHub);
  await page.getByRole('heading', { name: 'model.safetensors' }).waitFor();
  await button(page, 'List the models there').click();
  await button(page, 'm.gguf').click();
  await page.getByRole('heading', { name: 'm.gguf' }).waitFor();
});

test('tells a misspelt repository from a gated one, and from a bad token', async () => {
  const page = await visit({}, useHub);
  const told = (text) => page.getByRole('alert').getByText(text).waitFor();
  async function useToken(token) {
    await page.getByLabel('Access token').fill(token);
    await page.keyboard.press('Enter');
  }
  await enter(page, 'owner/nmae');
  await told('shows no repository of that name');
  await addressHolds(page, 'url', 'hf://owner/nmae');

  await enter(page, 'huggingface.co/owner/gated');
  await told('This model is gated');
  await useToken('hf_expired');
  await told('did not accept your token');
  await useToken(hub.token);
  await heatMapDrawn(page);
  assert.ok(hub.cdn.log.length > 0 && hub.cdn.log.every(({ headers }) => !headers.authorization));
});
