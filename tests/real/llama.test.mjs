// The Llama example on SmolLM2-135M, against llama.cpp and NumPy.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { relativeError } from '../../examples/matvec/gpu.js';
import { run } from '../../scripts/run.mjs';
import { cacheFolder } from '../../scripts/toolchain.mjs';
import { launchBrowser } from '../support/browser.mjs';
import { runLlama } from '../support/examples.mjs';
import { ensureReferencePython } from './models.mjs';

/** llama.cpp rounds its activations to 8 bits, which moves a logit by about this much. */
const NEAR_TIE = 0.15;

const folder = join(cacheFolder, 'real-llama');
// prepare_llama.py writes this file last.
const expectedPath = join(folder, 'expected.json');
if (!existsSync(expectedPath)) run(ensureReferencePython(), ['tests/real/prepare_llama.py', folder]);
const expected = JSON.parse(readFileSync(expectedPath, 'utf8'));

const names = readdirSync(folder, { recursive: true }).filter((name) => name.includes('.'));
const files = Object.fromEntries(names.map((name) => [`/llama/${name}`, { path: join(folder, name) }]));
const browser = await launchBrowser({ files });
after(browser.close);

/** After a near tie the two texts part ways, so nothing later can be compared. */
function compareWithLlamaCpp(t, generated) {
  const step = expected.greedy.findIndex(([best], i) => generated[i] !== best.id);
  if (step === -1) return t.diagnostic(`All ${generated.length} greedy tokens equal llama.cpp's`);
  const choices = expected.greedy[step];
  const gap = choices[0].logprob - choices.find(({ id }) => id === generated[step])?.logprob;
  t.diagnostic(`Token ${step} differs from llama.cpp's, whose logits for the two are ${gap} apart`);
  assert.ok(gap < NEAR_TIE);
}

for (const [file, logits] of Object.entries(expected.logits)) {
  const isGGUF = file.endsWith('.gguf');
  test(`${file} gives NumPy's logits${isGGUF ? " and llama.cpp's tokens" : ''}`, async (t) => {
    const result = await runLlama(
      browser,
      `/llama/${file}`,
      expected.prompt,
      isGGUF ? expected.greedy.length : 1,
    );
    assert.deepEqual(result.tokens, expected.tokens);
    const error = relativeError(result.logits, logits);
    t.diagnostic(`Largest difference: ${error} of the largest logit`);
    assert.ok(error < 1e-4);
    if (isGGUF) compareWithLlamaCpp(t, result.generated);
  });
}
