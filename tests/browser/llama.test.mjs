// The Llama example on a model of two layers, against NumPy.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { relativeError } from '../../examples/matvec/gpu.js';
import { launchBrowser } from '../support/browser.mjs';
import { finalStatus, runLlama } from '../support/examples.mjs';
import { readFixture } from '../support/fixtures.mjs';

const FOLDER = '/tests/fixtures/data/llama';
const expected = JSON.parse(Buffer.from(readFixture('llama/expected.json')));
const browser = await launchBrowser();
after(browser.close);
afterEach(() => assert.deepEqual(browser.pageErrors.splice(0), []));

for (const [file, logits] of Object.entries(expected.logits)) {
  test(`${file} gives NumPy's logits`, async () => {
    const result = await runLlama(browser, `${FOLDER}/${file}`, expected.prompt, 1);
    assert.deepEqual(result.tokens, expected.tokens);
    assert.equal(result.logits.length, logits.length);
    assert.ok(relativeError(result.logits, logits) < 1e-4, `${relativeError(result.logits, logits)}`);
    assert.deepEqual(result.generated, [logits.indexOf(Math.max(...logits))]);
  });
}

test('the page refuses another architecture, and then continues a text', async () => {
  const page = await browser.newPage('/examples/llama/index.html');
  const submit = async (path) => {
    await page.getByLabel('Model').fill(browser.server.url(path));
    await page.getByRole('button', { name: 'Continue' }).click();
    return finalStatus(page);
  };
  await page.getByLabel('Tokens to add').fill('3');
  assert.match(
    await submit('/tests/fixtures/data/models/gpt-oss/model.safetensors'),
    /plain Llama|config\.json/,
  );
  assert.match(await submit(`${FOLDER}/bf16/model.safetensors`), /^3 tokens in /);
  assert.match(await page.locator('output').textContent(), /^The 3 largest rivers of Europe are./s);
  assert.equal(await page.locator('progress').evaluate(({ value }) => value), 1);
});
