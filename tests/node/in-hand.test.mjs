// loadTensorToCPU on bytes that the caller holds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dtypes, init, loadTensorToCPU, memoryStats, openModel } from 'tensorferry';
import { firstDifference } from '../support/compare.mjs';
import { modelFixture, readFixture } from '../support/fixtures.mjs';

await init();
const assertSame = (actual, expected, label) =>
  assert.equal(firstDifference(actual, expected), undefined, label);
const floats = { dtype: 'F32', shape: [2] };

for (const { name: dtype, array, decodable, needsCompanions } of dtypes()) {
  if (!decodable || needsCompanions) continue;
  test(`${dtype} has its reference's values from any alignment, in each output`, () => {
    const stored = readFixture(`types/${dtype}.bin`);
    const expected = readFixture(`types/${dtype}.f32`, Float32Array);
    const location = { dtype: dtype.toLowerCase(), shape: [2, 2048], size: stored.length };
    for (const shift of [0, 1, 2, 3, 4]) {
      const bytes = new Uint8Array(stored.length + 8).subarray(shift, shift + stored.length);
      bytes.set(stored);
      assertSame(loadTensorToCPU(bytes, location, '', { output: 'f32' }), expected, `shifted by ${shift}`);
      assert.deepEqual(loadTensorToCPU(bytes, location, '', { output: 'raw' }), stored);
      const own = loadTensorToCPU(bytes, location);
      assert.equal(own.constructor.name, array);
      if (array === 'Float32Array') assertSame(own, expected);
      else assert.deepEqual(new Uint8Array(own.buffer), stored);
    }
    const around = new Float32Array(4098).fill(7);
    const out = around.subarray(1, -1);
    assert.equal(loadTensorToCPU(stored.buffer, location, '', { output: 'f32', out }), out);
    assertSame(around, [7, ...expected, 7]);
  });
}

test('any view or buffer serves as bytes, and only a whole buffer is aliased', () => {
  const values = Float32Array.of(1, -2);
  const shared = new Float32Array(new SharedArrayBuffer(8));
  shared.set(values);
  for (const data of [
    values,
    values.buffer,
    new DataView(values.buffer),
    Buffer.from(values.buffer),
    shared.buffer,
  ])
    assert.deepEqual([...loadTensorToCPU(data, floats)], [1, -2]);
  assert.equal(loadTensorToCPU(values, floats).buffer, values.buffer);
  const part = new Float32Array(3).subarray(1);
  assert.notEqual(loadTensorToCPU(part, floats).buffer, part.buffer);
});

test('`out` may overlap the input', () => {
  const expected = readFixture('halves.f32', Float32Array);
  const out = new Float32Array(65536);
  new Uint16Array(out.buffer).set(Uint16Array.from(expected, (_, bits) => bits));
  assertSame(
    loadTensorToCPU(Buffer.from(out.buffer, 0, 131072), { dtype: 'F16', shape: [65536] }, '', { out }),
    expected,
  );
});

test('scalars and empty tensors load, and types without a decoding load as stored', () => {
  assert.deepEqual(loadTensorToCPU(Uint16Array.of(0xc000), { dtype: 'F16', shape: [] }), Float32Array.of(-2));
  assert.deepEqual(loadTensorToCPU(new Uint8Array(), { dtype: 'Q4_K', shape: [0, 256] }), new Float32Array());
  assert.deepEqual(
    loadTensorToCPU(Uint8Array.of(1, 2, 3), { dtype: 'F6_E2M3', shape: [4] }),
    Uint8Array.of(1, 2, 3),
  );
});

test('bad input gets a typed error that names the tensor and the cause, and leaks nothing', () => {
  const bytes = new Uint8Array(8);
  const circular = { ...floats };
  circular.self = circular;
  const cases = [
    ['INVALID_ARGUMENT', /bytes/, [1, 2], floats],
    ['INVALID_ARGUMENT', /bytes/, undefined, floats],
    ...[undefined, null, 'F32', {}, { dtype: 0, shape: [2] }, { ...floats, size: -8 }].map((location) => [
      'INVALID_ARGUMENT',
      /location needs/,
      bytes,
      location,
    ]),
    ...[[-2], [1.5], [NaN], ['2'], [2 ** 40, 2 ** 40], 2, Array(65).fill(1)].map((shape) => [
      'INVALID_ARGUMENT',
      /shape/,
      bytes,
      { dtype: 'F32', shape },
    ]),
    ['UNSUPPORTED_DTYPE', /"Q9_9" is unknown/, bytes, { ...floats, dtype: 'Q9_9' }],
    ['UNSUPPORTED_DTYPE', /retired/, bytes, { ...floats, dtype: 'Q4_2' }],
    ['UNSUPPORTED_DTYPE', /raw/, bytes, { dtype: 'C64', shape: [1] }, { output: 'f32' }],
    ['SIZE_MISMATCH', /8 bytes.* 12/, bytes, { ...floats, shape: [3] }],
    ['SIZE_MISMATCH', /8 bytes.* 4/, bytes, { ...floats, shape: [1], size: 4 }],
    ['SIZE_MISMATCH', /8 bytes/, bytes, { dtype: 'Q4_K', shape: [2 ** 40, 256] }],
    ['SIZE_MISMATCH', /whole Q4_0 blocks/, bytes, { dtype: 'Q4_0', shape: [14] }],
    ['INVALID_ARGUMENT', /`output`/, bytes, floats, { output: 'f64' }],
    ['INVALID_ARGUMENT', /`output`/, bytes, floats, { output: 16 }],
    ...[new Float32Array(3), new Int32Array(2), [0, 0]].map((out) => [
      'INVALID_ARGUMENT',
      /Float32Array of length 2/,
      bytes,
      floats,
      { out },
    ]),
    ['INVALID_ARGUMENT', /"scales"/, bytes, { dtype: 'AFFINE4', shape: [16] }],
    [
      'INVALID_ARGUMENT',
      /companion roles/,
      bytes,
      floats,
      { companions: { scale: { bytes, location: floats } } },
    ],
    ['F16_OVERFLOW', /65504/, Float32Array.of(1, 65520), floats, { output: 'f16' }],
  ];
  const refuseAll = () => {
    for (const [code, message, data, location, options] of cases)
      assert.throws(() => loadTensorToCPU(data, location, 'w', options), {
        name: 'TensorFerryError',
        code,
        message,
        tensor: 'w',
      });
    for (const location of [circular, { dtype: 'F32', shape: [2n] }])
      assert.throws(() => loadTensorToCPU(bytes, location), {
        code: 'INVALID_ARGUMENT',
        message: /plain data/,
      });
    assert.throws(() => loadTensorToCPU(bytes, floats, { output: 'f16' }), {
      code: 'INVALID_ARGUMENT',
      message: /`name`/,
    });
    return memoryStats().heapUsedBytes;
  };
  const used = refuseAll();
  for (let i = 0; i < 10; i++) assert.ok(refuseAll() <= used + 64);
  assert.deepEqual(loadTensorToCPU(bytes, floats), new Float32Array(2));
});

test('results stay intact when the heap grows', async () => {
  const { path, tensors } = modelFixture('gguf-mixed');
  const model = await openModel(path);
  const results = [];
  for (const [name, { values }] of Object.entries(tensors)) {
    const raw = await model.loadTensorToCPU(name, { output: 'raw' });
    results.push([await model.loadTensorToCPU(name, { output: 'f32' }), values]);
    results.push([loadTensorToCPU(raw, model.tensors.get(name), name, { output: 'f32' }), values]);
  }
  model.close();
  const { heapBytes } = memoryStats();
  loadTensorToCPU(new Uint8Array(1), { dtype: 'U8', shape: [1], group: 'x'.repeat(heapBytes) });
  assert.ok(memoryStats().heapBytes > heapBytes);
  for (const [actual, expected] of results) assertSame(actual, expected);
});
