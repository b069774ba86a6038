// Whether what the viewer shows can be read and trusted: numbers, differences, tokens and names.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/server.mjs';
import {
  addressHolds,
  asPhone,
  button,
  coloursAt,
  fact,
  heatMapDrawn,
  inSight,
  search,
  setUpViewer,
  shownTensor,
  tab,
  tap,
  tensorOf,
} from '../support/viewer.mjs';

const { visit, models, serve } = await setUpViewer();
const legend = (page) => page.locator('.legend span').allTextContents();
const counting = (shape) => serve('counting.gguf', { tensors: [tensorOf('w', shape, (index) => index)] });

/** Opens a tensor beside a second model in which `differenceAt` has been taken from each value. */
function compare(shape, differenceAt, query) {
  const base = (index) => (index % 17) - 8;
  return visit({
    url: serve('a.gguf', { tensors: [tensorOf('w', shape, base)] }),
    compare: serve('b.gguf', {
      tensors: [tensorOf('w', shape, (index) => base(index) - differenceAt(index))],
    }),
    ...query,
  });
}

async function goTo(page, index) {
  await page.getByLabel('Go to index').fill(index);
  await page.keyboard.press('Enter');
}

for (const [what, differenceAt, strong] of [
  ['from row 400 on', (index) => (index >= 400 * 500 ? 2 ** -10 : 0), [false, true]],
  ['much more from row 400 on', (index) => (index >= 400 * 500 ? 2 ** -10 : 2 ** -18), [false, true]],
  ['by a constant', () => 2 ** -10, [true, true]],
]) {
  test(`tensors that differ ${what} do so visibly, on a scale centred on zero`, async () => {
    const page = await compare([512, 500], differenceAt);
    await button(page, 'Remove').waitFor();
    await heatMapDrawn(page);
    assert.deepEqual(await legend(page), ['-0.000977', '0', '0.000977']);
    const { height } = await page.locator('canvas').boundingBox();
    const colours = await coloursAt(page, [
      [0, -0.4 * height],
      [0, 0.4 * height],
    ]);
    assert.deepEqual(
      colours.map(([red, , blue]) => red > blue + 100),
      strong,
    );
  });
}

test('a single difference sets the scale, and its measure leads to it', async () => {
  const page = await compare([400, 400], (index) => (index === 123 * 400 + 47 ? 0.25 : 0));
  await button(page, '0.25').click();
  assert.deepEqual([await fact(page, 'Index'), await fact(page, 'Difference')], ['[123, 47]', '0.25']);
  await heatMapDrawn(page);
  assert.deepEqual(await legend(page), ['-0.25', '0', '0.25']);
});

test('a comparison of a slice measures that slice, and says when its map has no difference to show', async () => {
  const page = await compare([3, 8, 8], (index) => [0, 0.5, 2][Math.floor(index / 64)], { slice: 1 });
  assert.equal(await fact(page, 'RMSE'), '0.5');
  await page.getByRole('spinbutton', { name: 'Slice' }).fill('0');
  await page.getByText('Of slice 0 alone').waitFor();
  assert.equal(await fact(page, 'RMSE'), '0');
  await page.getByText('No difference among').waitFor();
});

for (const [dtype, data, shown, labels, maximum] of [
  ['I32', Int32Array.of(50256, 2 ** 24 + 1), ['50256', '16777217'], ['50256', '16777217'], '16777217'],
  [
    'I64',
    BigInt64Array.of(50256n, 2n ** 60n + 1n),
    ['50256', '1152921504606846977'],
    ['50256', '1.15e+18'],
    '1.1529e+18',
  ],
  [
    'F64',
    Float64Array.of(Math.fround(0.1), 1e300),
    ['0.10000000149011612', '1e+300'],
    ['0.1', '1e+300'],
    '1e+300',
  ],
  [
    'F64',
    Float64Array.of(-1.7e308, 1.7e308),
    ['-1.7e+308', '1.7e+308'],
    ['-1.7e+308', '1.7e+308'],
    '1.7e+308',
  ],
]) {
  test(`${dtype} values of ${shown.join(' and ')} are shown as those numbers`, async () => {
    const url = serve('wide.gguf', { tensors: [{ name: 'w', dtype, shape: [1, 2], data }] });
    // Records the values that are written in the cells.
    const page = await visit({ url }, (page) =>
      page.addInitScript(() => {
        globalThis.labels = new Set();
        CanvasRenderingContext2D.prototype.fillText = (text) => globalThis.labels.add(text);
      }),
    );
    await heatMapDrawn(page);
    assert.equal(await fact(page, 'Maximum'), maximum);
    assert.deepEqual(await page.evaluate(() => [...globalThis.labels]), labels);
    for (const [column, text] of shown.entries()) {
      await goTo(page, `0, ${column}`);
      assert.equal(await fact(page, 'Value'), text);
    }
  });
}

test('percentiles that are not exact are marked so', async () => {
  const tensors = ['F16', 'F32'].map((dtype) => ({ name: dtype, dtype, shape: [300, 300] }));
  const url = serve('percentiles.gguf', { tensors });
  assert.doesNotMatch(await fact(await visit({ url, tensor: 'F16' }), '99th percentile'), /≈/);
  assert.match(await fact(await visit({ url, tensor: 'F32' }), '99th percentile'), /^≈/);
});

test('a cell that is slow to read says so in place of the last value, and can be tried again', async () => {
  const page = await visit({ url: counting([64, 64]), cell: '1,0' });
  assert.equal(await fact(page, 'Value'), '1');
  await heatMapDrawn(page);
  await fact(page, 'Mean');
  const element = page.getByRole('region', { name: 'Element' });
  models.reset({ hang: true });
  await goTo(page, '40, 0');
  await element.getByRole('progressbar').waitFor();
  assert.equal(await element.locator('dd').count(), 0);

  await until(() => models.openRequests > 0);
  models.reset({ status: 410 });
  await goTo(page, '50, 0');
  await element.getByRole('alert').waitFor();
  models.reset();
  await button(element, 'Try again').click();
  assert.equal(await fact(page, 'Value'), '3200');
});

test('goes to an index of any rank, and says which there are', async () => {
  const tensors = [
    tensorOf('deep', [2, 3, 40, 50], (index) => index),
    tensorOf('flat', [1000], (index) => index),
  ];
  const page = await visit({ url: serve('ranks.gguf', { tensors }) });
  await goTo(page, '[1, 2, 30, -1]');
  assert.equal(await fact(page, 'Value'), `${((1 * 3 + 2) * 40 + 30) * 50 + 49}`);
  assert.equal(await page.getByRole('spinbutton', { name: 'Slice' }).inputValue(), '5');
  for (const index of ['2', '0 0 0 0 0', '0.5', 'x', '']) {
    await goTo(page, index);
    assert.equal(
      await page.getByRole('alert').textContent(),
      'Enter an index from [0, 0, 0, 0] to [1, 2, 39, 49].',
    );
  }
  await page.getByRole('treeitem', { name: 'flat' }).click();
  await goTo(page, '777');
  assert.equal(await fact(page, 'Value'), '777');
});

test('shows and finds byte-level tokens as text, and goes to a token’s row and back', async () => {
  // As GPT-2's vocabulary stores " café", "\n", "中", half of a quotation mark and "é"; and an added token.
  const tokens = ['ĠcafÃ©', 'Ċ', 'ä¸Ń', 'âĢ', 'Ã©', '<Ã©>'];
  const metadata = [
    ['tokenizer.ggml.model', 'string', 'gpt2'],
    ['tokenizer.ggml.tokens', 'array', ['string', tokens]],
    ['tokenizer.ggml.token_type', 'array', ['i32', [1, 1, 1, 1, 1, 4]]],
  ];
  const tensors = [
    tensorOf('position_embd.weight', [4, 8], () => 0),
    tensorOf('token_embd.weight', [6, 8], (index) => index),
  ];
  const page = await visit({ url: serve('tokens.gguf', { metadata, tensors }), tab: 'vocabulary' });
  const shown = page.locator('.token');
  await shown.first().waitFor();
  assert.deepEqual(await shown.allTextContents(), [' café', '\\n', '中', '\\xe2\\x80', 'é', '<Ã©>']);
  for (const query of ['café', 'CAFE\u0301', 'ĠcafÃ©']) {
    await search(page, 'tokens', query);
    assert.deepEqual(await shown.allTextContents(), [' café']);
  }

  await search(page, 'tokens', '中');
  await shown.click();
  await button(page, 'Its row in').click();
  assert.deepEqual([await shownTensor(page), await fact(page, 'Index')], ['token_embd.weight', '[2, 0]']);
  await page.goBack();
  await page.getByRole('heading', { name: 'Token 2: “中”' }).waitFor();
});

test('shows SentencePiece tokens as text', async () => {
  const metadata = [
    ['tokenizer.ggml.model', 'string', 'llama'],
    ['tokenizer.ggml.tokens', 'array', ['string', ['▁café', 'Ã©', 'Ġ']]],
  ];
  const page = await visit({ url: serve('pieces.gguf', { metadata }), tab: 'vocabulary' });
  await page.locator('.token').first().waitFor();
  assert.deepEqual(await page.locator('.token').allTextContents(), [' café', 'Ã©', 'Ġ']);
});

test('a name that does not fit keeps its end', async () => {
  const name = `${'a_long_prefix_'.repeat(8)}q_proj`;
  const url = serve('long.gguf', { metadata: [[name, 'u8', 1]], tensors: [tensorOf(name, [2, 2], () => 1)] });
  const page = await visit({ url }, asPhone);
  /** Whether the last character is inside the box of its label. */
  const endShows = (label) =>
    label.evaluate((element) => {
      const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode();
      const range = document.createRange();
      range.setStart(text, text.length - 1);
      range.setEnd(text, text.length);
      const [box, end] = [element.getBoundingClientRect(), range.getBoundingClientRect()];
      return end.left >= box.left && end.right <= box.right + 1;
    });
  for (const label of ['[role=treeitem] .name', '.heading h2'])
    assert.ok(await endShows(page.locator(label)), label);
  for (const view of ['Metadata', 'Load plan']) {
    await tab(page, view);
    assert.ok(await endShows(page.getByRole('option').locator('.key')), view);
  }
});

test('the counts of a histogram can be read by keyboard and by touch', async () => {
  const url = serve('two.gguf', { tensors: [tensorOf('w', [10, 100], (index) => (index < 300 ? -1 : 1))] });
  const page = await visit({ url }, asPhone);
  const histogram = page.getByRole('slider', { name: 'Histogram' });
  await histogram.press('Home');
  assert.equal(await histogram.getAttribute('aria-valuetext'), '-1 to -0.969: 300');
  await histogram.press('ArrowRight');
  await page.getByText('-0.969 to -0.938: 0').waitFor();
  await tap(histogram, 0.995);
  await page.getByText('0.969 to 1: 700').waitFor();
});

test('legends show enough digits to differ', async () => {
  const url = serve('close.gguf', {
    tensors: [tensorOf('w', [30, 30], (index) => 1 + (index % 3) * 2 ** -20)],
  });
  const page = await visit({ url });
  await heatMapDrawn(page);
  assert.deepEqual(await legend(page), ['1', '1.000001', '1.0000019']);
  assert.deepEqual([await fact(page, 'Minimum'), await fact(page, 'Maximum')], ['1', '1.00000191']);
  assert.equal(new Set(await page.locator('.axis span').allTextContents()).size, 3);
});

test('on a phone, a tapped value appears beside its cell', async () => {
  const page = await visit({ url: counting([9, 9]) }, asPhone);
  await heatMapDrawn(page);
  await tap(page.locator('canvas'));
  await addressHolds(page, 'cell', '4,4');
  const callout = page.locator('.callout', { hasText: /^40$/ });
  await callout.waitFor();
  assert.ok(await inSight(callout));
});
