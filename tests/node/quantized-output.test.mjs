// `output: 'q8_0'` and `'q4_0'`. quantizing.test.mjs holds the encoders to ggml's bytes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { encodeTensor, loadTensorToCPU, openModel } from 'tensorferry';
import { modelFixture, modelNames } from '../support/fixtures.mjs';
import { hasRows } from '../support/weights.mjs';
import { safetensorsFile } from '../support/writers.mjs';

const storable = (values) => values.every((value) => Math.abs(value) < 1e5);

test("every fixture's matrices are quantized from their library's values", async () => {
  let quantized = 0;
  for (const fixture of modelNames) {
    const { path, tensors } = modelFixture(fixture);
    const model = await openModel(path);
    for (const [name, { shape, values }] of Object.entries(tensors)) {
      const tensor = model.tensors.get(name);
      const isInteger = /^[IU]\d|^F64|^BOOL/.test(tensor.dtype) && !tensor.storage;
      if (shape.length < 2 || shape.at(-1) % 32 || isInteger || !hasRows(tensor) || !storable(values))
        continue;
      for (const output of ['q8_0', 'q4_0']) {
        const bytes = await model.loadTensorToCPU(name, { output });
        const isSoAlready = tensor.dtype === output.toUpperCase() && !tensor.storage;
        const decode = (stored) =>
          loadTensorToCPU(stored, { dtype: output, shape }).map((value) => value + 0);
        assert.deepEqual(
          decode(bytes),
          isSoAlready ? values.map((value) => value + 0) : decode(encodeTensor(output, values)),
          name,
        );
        quantized++;
      }
    }
    model.close();
  }
  assert.ok(quantized > 100, `${quantized}`);
});

test('a tensor of several steps has the same bytes as one call of the encoder', () => {
  const values = Float32Array.from({ length: 1100 * 1056 }, (_, i) => Math.sin(i));
  for (const output of ['q8_0', 'q4_0']) {
    const bytes = loadTensorToCPU(values, { dtype: 'F32', shape: [1100, 1056] }, '', { output });
    assert.equal(Buffer.compare(bytes, encodeTensor(output, values)), 0);
  }
});

test('what the form does not suit keeps its values, and a value that it cannot store names the tensor', async () => {
  const filled = (name, shape, value) => ({
    name,
    dtype: 'F32',
    shape,
    data: new Float32Array(shape.reduce((a, b) => a * b)).fill(value),
  });
  const tensors = [
    filled('matrix', [2, 32], 1),
    filled('vector', [32], 0.1),
    filled('odd', [2, 48], 0.1),
    { name: 'ids', dtype: 'I32', shape: [1, 32] },
    filled('nan', [1, 32], Number.NaN),
    filled('huge', [1, 32], 1e30),
  ];
  const model = await openModel(safetensorsFile({ tensors }).bytes());
  const planned = model.plan({ output: 'q8_0' }).tensors;
  assert.deepEqual(
    planned.slice(0, 4).map(({ dtype, route }) => `${dtype} ${route}`),
    ['q8_0 decode-on-cpu', 'f32 upload', 'f32 upload', 'i32 upload'],
  );
  assert.match(planned[1].reason, /vector/);
  assert.match(planned[2].reason, /whole blocks of 32/);
  assert.deepEqual(await model.loadTensorToCPU('odd', { output: 'q4_0' }), tensors[2].data);
  for (const tensor of ['nan', 'huge'])
    await assert.rejects(model.loadTensorToCPU(tensor, { output: 'q4_0' }), { code: 'F16_OVERFLOW', tensor });
  model.close();
});
