// Opening and browsing models in the viewer.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { fixturePath, modelFixture } from '../support/fixtures.mjs';
import {
  addressHolds,
  asPhone,
  button,
  drop,
  heatMapDrawn,
  search,
  setUpViewer,
  shownTensor,
  tab,
} from '../support/viewer.mjs';

const { visit, models, serve } = await setUpViewer();

test('opens on the sample, with its credit, metadata and vocabulary', async () => {
  const page = await visit();
  await heatMapDrawn(page);
  assert.match(
    await page.locator('.summary').textContent(),
    /13\stensors.*SmolLM2-135M-Instruct by Hugging Face.*Apache/,
  );

  await tab(page, 'Metadata');
  await search(page, 'metadata', 'LICENSE apache.org');
  assert.deepEqual(await page.getByRole('option').locator('.key').allTextContents(), [
    'general.license.link',
  ]);

  await tab(page, 'Vocabulary');
  await search(page, 'tokens', ' the');
  const [first, ...others] = await page.locator('.token').allTextContents();
  assert.equal(first, ' the');
  assert.equal(await page.locator('.stored').first().textContent(), 'Ġthe');
  assert.ok(others.includes(' their'));
  await search(page, 'tokens', '0');
  assert.equal(await page.locator('.token').first().textContent(), '<|endoftext|>');
});

test('adds up the size of each type', async () => {
  const tensors = [
    { name: 'a', dtype: 'Q4_K', shape: [500, 256] },
    { name: 'b', dtype: 'F32', shape: [4000] },
    { name: 'c', dtype: 'Q4_K', shape: [500, 256] },
  ];
  const page = await visit({ url: serve('sizes.gguf', { tensors }), tab: 'sizes' });
  const cells = page.getByRole('region', { name: 'By type' }).getByRole('cell');
  await cells.first().waitFor();
  assert.equal(
    (await cells.allTextContents()).join('|'),
    'Q4_K|2|256K|4.50|144 kB|90%|F32|1|4K|32.00|16 kB|10%',
  );
});

test('opens dropped shards as one model, and says what to do when one is missing', async () => {
  const { folder, tensors } = modelFixture('gguf-split');
  const shards = readdirSync(folder).filter((name) => name.endsWith('.gguf'));
  const page = await visit({ tensor: 'output_norm.weight' });
  await drop(page, folder, shards.toReversed());
  await page.getByText(new RegExp(`${Object.keys(tensors).length}\\stensors.*3\\sfiles`)).waitFor();
  await heatMapDrawn(page);
  assert.equal(new URL(page.url()).search, '');

  await drop(page, folder, shards.slice(0, 2));
  assert.match(await page.getByRole('alert').textContent(), /00003-of-00003.*drop all of them together/);
});

test('opens chosen safetensors files with their config', async () => {
  const page = await visit();
  await page
    .locator('#files')
    .setInputFiles(['model.safetensors', 'config.json'].map((name) => fixturePath(`models/awq/${name}`)));
  await page.getByRole('list', { name: 'Size by type' }).getByText(/awq/i).waitFor();
  await heatMapDrawn(page);
});

test('shows errors with a remedy, and recovers', async () => {
  models.files['/notes.txt'] = 'These are not the weights of a model, only a line of text.';
  const page = await visit({ url: models.url('/notes.txt') });
  assert.match(await page.getByRole('alert').textContent(), /^NOT_A_MODEL.*The viewer opens GGUF/);

  await page.getByLabel('Model URL').fill(models.url('/late.gguf'));
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('404').waitFor();
  serve('late.gguf', { tensors: [{ name: 'late', dtype: 'F32', shape: [8, 8] }] });
  await button(page, 'Try again').click();
  assert.equal(await shownTensor(page), 'late');

  await page.goBack();
  await page.getByText('NOT_A_MODEL').waitFor();
});

test('explains a tensor that is unreadable, empty or absent, and keeps the others usable', async () => {
  const tensors = [
    { name: 'future', dtype: 200, shape: [4, 32], size: 64 },
    { name: 'empty', dtype: 'F32', shape: [0, 4] },
    { name: 'scalar', dtype: 'F32', shape: [1], data: Float32Array.of(2.5) },
  ];
  const page = await visit({
    url: serve('odd.gguf', { tensors }),
    tensor: 'absent',
    view: 'x,,',
    slice: '-4',
  });
  await page.getByText('no tensor named “absent”').waitFor();
  await page.getByRole('treeitem', { name: 'future' }).click();
  assert.match(await page.getByRole('alert').textContent(), /^UNSUPPORTED_DTYPE/);
  await page.getByRole('treeitem', { name: 'empty' }).click();
  await page.getByText('holds no values').waitFor();
  await page.getByRole('treeitem', { name: /^scalar/ }).click();
  await heatMapDrawn(page);
  await button(page, 'Load to GPU').click();
  await page.getByText('Loaded 2 tensors').waitFor();
});

test('asks for a token when refused, and keeps it from the address and from other origins', async () => {
  models.behaviour = ({ headers }) => (headers.authorization === 'Bearer sesame' ? {} : { status: 401 });
  const page = await visit({ url: models.url('/gguf-mixed/model.gguf') });
  await page.getByLabel('Access token').fill('sesame');
  await button(page, 'Use token').click();
  await heatMapDrawn(page);
  assert.doesNotMatch(page.url(), /sesame/);

  const request = page.waitForRequest(/sample\.gguf/);
  await page.getByLabel('URL to compare with').fill('sample.gguf');
  await button(page, 'Compare').click();
  assert.equal((await request).headers().authorization, undefined);
});

test('shows markup and hidden characters from a file as text', async () => {
  const markup = '<img id="planted" src="x"><b>';
  const name = `${markup}\u202e\n`;
  const metadata = [
    [markup, 'string', markup],
    ['tokenizer.ggml.tokens', 'array', ['string', [markup]]],
  ];
  const page = await visit({
    url: serve('markup.gguf', { metadata, tensors: [{ name, dtype: 'F32', shape: [2, 2] }] }),
  });
  assert.equal(await shownTensor(page), `${markup}\\u{202e}\\n`);
  for (const view of ['Load plan', 'Vocabulary', 'Metadata']) {
    await tab(page, view);
    await page.getByRole('option').filter({ hasText: markup }).first().click();
  }
  assert.equal(await page.locator('pre').textContent(), markup);
  assert.equal(await page.locator('#planted, b').count(), 0);
});

test('browses 100,000 tensors and 400,000 tokens with few rows in the page', async () => {
  const tensors = Array.from({ length: 100_000 }, (_, index) => ({
    name: `blk.${index}.weight`,
    dtype: 'F32',
    shape: [2, 4],
  }));
  const tokens = Array.from({ length: 400_000 }, (_, index) => `t${index}`);
  const url = serve('many.gguf', {
    tensors,
    metadata: [['tokenizer.ggml.tokens', 'array', ['string', tokens]]],
  });
  const page = await visit({ url });
  await page.getByRole('tree').press('End');
  await page.keyboard.press('Enter');
  assert.equal(await shownTensor(page), 'blk.99999.weight');
  await search(page, 'tensors', '.7654 f32');
  await page.getByText('11 of 100,000').waitFor();

  await tab(page, 'Vocabulary');
  const list = page.getByRole('listbox');
  await list.press('End');
  const [frame, last] = [
    await list.boundingBox(),
    await page.getByRole('option', { name: 't399999' }).boundingBox(),
  ];
  assert.ok(
    Math.abs(frame.y + frame.height - last.y - last.height) < 3,
    'the last token is at the bottom of the list',
  );
  assert.ok((await page.locator('*').count()) < 1000);
});

test('works from the keyboard', async () => {
  const page = await visit();
  await heatMapDrawn(page);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole('searchbox').focus();
  // Folds the first layer away, and goes into the second.
  await press('Tab', 'Home', 'ArrowDown', 'ArrowRight', 'ArrowLeft', 'ArrowDown', 'ArrowRight', 'Enter');
  await addressHolds(page, 'tensor', 'blk.1.attn_k.weight');

  await page.getByRole('tab', { name: 'Values' }).focus();
  await press('ArrowRight');
  await addressHolds(page, 'tab', 'metadata');
  await press('ArrowLeft');
  await heatMapDrawn(page);
  await press('Tab', 'ArrowDown', 'ArrowDown', 'ArrowLeft');
  await page.getByText('[33, 127]').waitFor();
});

test('fits a narrow screen in every view', async () => {
  const page = await visit({ tensor: 'blk.1.attn_q_heads.weight' }, asPhone);
  await heatMapDrawn(page);
  assert.ok((await page.locator('canvas').boundingBox()).height > 250);
  for (const view of await page.getByRole('tab').all()) {
    await view.click();
    for (const part of ['html', 'main'])
      assert.equal(await page.locator(part).evaluate((element) => element.scrollWidth), 360);
  }
});
