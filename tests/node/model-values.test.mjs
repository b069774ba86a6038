// Every fixture model, against the values that its own library decodes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTensorToCPU, openModel } from 'tensorferry';
import { firstDifference, seeded } from '../support/compare.mjs';
import { modelFixture, modelNames } from '../support/fixtures.mjs';

for (const name of modelNames) {
  const { path, tensors } = modelFixture(name);
  // Model Optimizer alone reads the code for -0 as +0.
  const assertSame = (actual, expected, label) =>
    assert.equal(
      firstDifference(actual, expected, { signedZeros: name !== 'modelopt-nvfp4' }),
      undefined,
      label,
    );

  test(`${name}: each tensor has its library's values`, async () => {
    const model = await openModel(path);
    const seen = [];
    for await (const { name, data } of model.streamToCPU({ output: 'f32', filter: Object.keys(tensors) })) {
      assertSame(data, tensors[name].values, name);
      seen.push(name);
    }
    assert.deepEqual(seen.sort(), Object.keys(tensors).sort());
    model.close();
  });

  test(`${name}: any rows, and any expert, have the same values`, async () => {
    const model = await openModel(path);
    const random = seeded(7);
    for (const [tensor, { shape, values }] of Object.entries(tensors)) {
      const { layout, originalShape } = model.tensors.get(tensor);
      if (!values.length || (layout === 'column' && !originalShape)) continue;
      const width = shape.at(-1) ?? 1;
      for (let trial = 0; trial < 5; trial++) {
        const start = random(values.length / width);
        const end = start + 1 + random(values.length / width - start);
        const rows = await model.loadTensorToCPU(tensor, { output: 'f32', rows: [start, end] });
        assertSame(rows, values.subarray(start * width, end * width), `${tensor} rows ${start} to ${end}`);
      }
      if (shape.length < 3) continue;
      const last = await model.loadTensorToCPU(tensor, { output: 'f32', expert: shape[0] - 1 });
      assertSame(last, values.subarray(-values.length / shape[0]), `${tensor}, last expert`);
    }
    model.close();
  });

  test(`${name}: raw bytes and their companions decode to the same values in hand`, async () => {
    const model = await openModel(path);
    for (const [tensor, { values }] of Object.entries(tensors)) {
      const raw = await model.loadTensorToCPU(tensor, { output: 'raw' });
      const options = { output: 'f32', companions: raw.companions };
      assertSame(loadTensorToCPU(raw, model.tensors.get(tensor), tensor, options), values, tensor);
    }
    model.close();
  });
}
