// Runs the small examples as their pages do.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { dtypes, init, openModel, tensorByteSize } from 'tensorferry';
import { launchBrowser } from '../support/browser.mjs';
import { finalStatus } from '../support/examples.mjs';
import { readFixture } from '../support/fixtures.mjs';

/** Sums in f32 against sums in f64. */
const TOLERANCE = 1e-5;
/** The first values of a type's fixture are like real weights. */
const REALISTIC = 2048;

await init();
const sample = await openModel(new URL('../../examples/viewer/sample.gguf', import.meta.url));
const sampleTensors = [...sample.tensors];
sample.close();

const browser = await launchBrowser();
after(browser.close);
afterEach(() => assert.deepEqual(browser.pageErrors.splice(0), []));

const storedBytes = (dtype, count) =>
  readFixture(`types/${dtype}.bin`).subarray(0, tensorByteSize(dtype, count));
const progressOf = (page) => page.locator('progress').evaluate((progress) => progress.value);

test('the minimal page loads every tensor of the sample', async () => {
  const page = await browser.newPage('/examples/minimal/index.html');
  const lines = (await finalStatus(page)).split('\n');
  assert.deepEqual(
    lines.map((line) => line.replace(/: \w+ /, ' ')).sort(),
    sampleTensors
      .map(([name, { shape, size }]) => `${name} [${shape}] in a GPUBuffer of ${size} bytes`)
      .sort(),
  );
  assert.equal(await progressOf(page), 1);
});

test('a worker loads the sample and reports its progress', async () => {
  const page = await browser.newPage('/examples/worker/index.html');
  const bytes = sampleTensors.reduce((sum, [, { shape }]) => sum + shape.reduce((a, b) => a * b, 2), 0);
  assert.match(await finalStatus(page), RegExp(`^${sampleTensors.length} tensors .* ${bytes} bytes`));
  assert.equal(await progressOf(page), 1);
});

test('the matvec page agrees with the CPU on each matrix of the sample', async () => {
  const page = await browser.newPage('/examples/matvec/index.html');
  const count = sampleTensors.filter(([, { shape }]) => shape.length === 2).length;
  assert.equal(await finalStatus(page), `Compared ${count} matrices.`);
  const errors = await page.locator('td:last-child').allTextContents();
  assert.equal(errors.length, count);
  for (const error of errors) assert.ok(Number(error) < TOLERANCE, error);
});

test('the matvec page follows the padded and ragged rows of a manifest', async () => {
  const url = '/tests/fixtures/data/models/manifest/manifest.json';
  const page = await browser.newPage(`/examples/matvec/index.html?url=${url}`);
  await finalStatus(page);
  const errors = await page.locator('td:last-child').allTextContents();
  assert.ok(errors.length > 1 && errors.every((error) => Number(error) < TOLERANCE), `${errors}`);
});

/** The example's error for a matrix filled with repeats of a type's realistic values. */
function matvecError(dtype, shape) {
  return browser.page.evaluate(
    async ({ dtype, shape, stored }) => {
      const { loadTensorToCPU, loadTensorToGPU, init, tensorByteSize } = await import('tensorferry');
      const { requestDevice } = await import('/examples/matvec/gpu.js');
      const { matvecError } = await import('/examples/matvec/check.js');
      await init();
      globalThis.device ??= await requestDevice();
      const length = tensorByteSize(dtype, shape[0] * shape[1]);
      const bytes = Uint8Array.from({ length }, (_, i) => stored[i % stored.length]);
      const { data } = await loadTensorToGPU(bytes, { dtype, shape }, 'matrix', { device, output: 'raw' });
      return matvecError(device, data, loadTensorToCPU(bytes, { dtype, shape }, 'matrix', { output: 'f32' }));
    },
    { dtype, shape, stored: [...storedBytes(dtype, REALISTIC)] },
  );
}

const WIDE_OR_BOOL = /^([IU](16|32|64)|F64|BOOL)$/;
for (const { name, decodable, needsCompanions } of dtypes()) {
  if (!decodable || needsCompanions || WIDE_OR_BOOL.test(name)) continue;
  test(`matvec agrees with the CPU for ${name}`, async () => {
    const error = await matvecError(name, [5, 768]);
    assert.ok(error < TOLERANCE, `${error}`);
  });
}

test('matvec covers more rows than one dimension of a dispatch', async () => {
  assert.ok((await matvecError('F16', [65_540, 8])) < TOLERANCE);
});
