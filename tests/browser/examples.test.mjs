// Runs the small examples as their pages do.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { dtypeInfo, dtypes, init, openModel, tensorByteSize } from 'tensorferry';
import { launchBrowser } from '../support/browser.mjs';
import { feedForwardError, finalStatus } from '../support/examples.mjs';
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
const referenceValues = (dtype, count) => readFixture(`types/${dtype}.f32`, Float32Array).subarray(0, count);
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
  const errors = await page.locator('tr:not(:has-text("W4A16")) td:last-child').allTextContents();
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

/** A GGUF file with no metadata, whose tensors are the starts of type fixtures. */
function ggufOf(tensors) {
  const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const u64 = (...values) => u32(...values.flatMap((value) => [value, 0]));
  const aligned = (parts) => Buffer.concat(parts, Math.ceil(Buffer.concat(parts).length / 32) * 32);
  const header = [Buffer.from('GGUF'), u32(3), u64(Object.keys(tensors).length, 0)];
  let data = Buffer.alloc(0);
  for (const [name, { dtype, shape }] of Object.entries(tensors)) {
    header.push(u64(name.length), Buffer.from(name), u32(shape.length), u64(...shape.toReversed()));
    header.push(u32(dtypeInfo(dtype).ggmlId), u64(data.length));
    data = aligned([data, storedBytes(dtype, shape[0] * (shape[1] ?? 1))]);
  }
  return Buffer.concat([aligned(header), data]);
}

test('the feed-forward page computes a layer, and notices a wrong reference', async () => {
  const tensors = {
    up: { dtype: 'Q8_0', shape: [64, 32] },
    upBias: { dtype: 'F32', shape: [64] },
    down: { dtype: 'Q5_0', shape: [32, 64] },
    downBias: { dtype: 'F16', shape: [32] },
  };
  const linear = (matrix, bias, vector) => {
    const weights = referenceValues(matrix.dtype, REALISTIC);
    return Array.from(referenceValues(bias.dtype, bias.shape[0]), (start, row) =>
      vector.reduce((sum, factor, column) => sum + factor * weights[row * vector.length + column], start),
    );
  };
  const gelu = (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));
  const input = Array.from({ length: 32 }, (_, i) => i - 16);
  const output = linear(tensors.down, tensors.downBias, linear(tensors.up, tensors.upBias, input).map(gelu));

  const file = (name, buffer) => ({ name, buffer, mimeType: 'application/octet-stream' });
  const names = Object.fromEntries(Object.keys(tensors).map((name) => [name, name]));
  const errorAgainst = (output) => {
    const reference = Buffer.from(JSON.stringify({ tensors: names, input, output }));
    return feedForwardError(browser, file('layer.gguf', ggufOf(tensors)), file('layer.json', reference));
  };
  assert.ok((await errorAgainst(output)) < 1e-4);
  assert.equal(await errorAgainst(output.map((value) => 2 * value)), 0.5);
});
