// Offsets past 2^32 and element counts past 2^31, from a served file that is never held.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { memoryStats, openModel } from 'tensorferry';
import { firstDifference } from '../support/compare.mjs';
import { readFixture } from '../support/fixtures.mjs';
import { startServer } from '../support/server.mjs';
import { ggufFile } from '../support/writers.mjs';

const file = ggufFile({
  tensors: [
    { name: 'small', dtype: 'Q8_0', shape: [1024, 4096] },
    { name: 'large', dtype: 'Q8_0', shape: [16_384, 4096] },
    { name: 'experts', dtype: 'Q8_0', shape: [150_000, 80, 4096] },
    { name: 'last', dtype: 'Q6_K', shape: [4096], data: readFixture('types/Q6_K.bin') },
  ],
});
const server = await startServer({ files: { '/huge.gguf': file } });
const model = await openModel(server.url('/huge.gguf'));
after(() => {
  model.close();
  return server.close();
});

const ROW_BYTES = (4096 / 32) * 34;
const halves = readFixture('halves.f32', Float32Array);

/** Q8_0 is a half, then 32 signed bytes that it multiplies. */
function expectedRows(name, start, end) {
  const at = file.offsets.get(name);
  const bytes = file.read(at + start * ROW_BYTES, at + end * ROW_BYTES);
  const [scales, codes] = [new Uint16Array(bytes.buffer), new Int8Array(bytes.buffer)];
  return new Float32Array((end - start) * 4096).map(
    (_, i) => halves[scales[(i >> 5) * 17]] * codes[(i >> 5) * 34 + 2 + (i & 31)],
  );
}

test('a tensor 52 GB into a file has its values', async () => {
  assert.equal(model.tensors.get('last').offset, file.offsets.get('last'));
  assert.equal(
    firstDifference(await model.loadTensorToCPU('last'), readFixture('types/Q6_K.f32', Float32Array)),
    undefined,
  );
});

test('rows across element 2^31, element 2^32 and byte 2^32 are right, and only they are fetched', async () => {
  for (const middle of [2 ** 19, 2 ** 20, Math.floor(2 ** 32 / ROW_BYTES), 12_000_000 - 2]) {
    server.reset();
    const rows = [middle - 2, middle + 2];
    assert.equal(
      firstDifference(await model.loadTensorToCPU('experts', { rows }), expectedRows('experts', ...rows)),
      undefined,
    );
    assert.deepEqual([server.log.length, server.bytesSent], [1, 4 * ROW_BYTES]);
  }
  const last = await model.loadTensorToCPU('experts', { expert: 149_999, rows: [79, 80] });
  assert.equal(firstDifference(last, expectedRows('experts', 11_999_999, 12_000_000)), undefined);
});

test('a selection outside the tensor is refused', async () => {
  const selections = [[0, 12_000_001], [2, 1], [-1, 1], [0.5, 1], [1], 3].map((rows) => ({ rows }));
  for (const selection of [...selections, { expert: 150_000 }, { expert: -1 }, { expert: 0, rows: [0, 81] }])
    await assert.rejects(model.loadTensorToCPU('experts', selection), {
      code: 'INVALID_ARGUMENT',
      tensor: 'experts',
    });
  await assert.rejects(model.loadTensorToCPU('small', { expert: 0 }), { code: 'INVALID_ARGUMENT' });
});

test('the wasm heap does not grow with a tensor', async () => {
  await model.loadTensorToCPU('small', { output: 'f16' });
  const { heapBytes } = memoryStats();
  assert.equal((await model.loadTensorToCPU('large', { output: 'f16' })).length, 2 ** 26);
  assert.equal(memoryStats().heapBytes, heapBytes);
});

test('plan() counts exactly, before anything is fetched', () => {
  server.reset();
  const { fetchBytes, gpuBytes } = model.plan({ output: 'f32', filter: ['experts'] });
  assert.deepEqual([fetchBytes, gpuBytes, server.log.length], [12e6 * ROW_BYTES, 12e6 * 4096 * 4, 0]);
});

test('an array too large to allocate is OUT_OF_MEMORY', async () => {
  await assert.rejects(model.loadTensorToCPU('experts'), { code: 'OUT_OF_MEMORY', message: /`rows`/ });
  await server.idle();
});
