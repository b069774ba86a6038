// The checks of values that every WebGPU implementation must pass: Dawn in Chromium, and naga in Deno and Firefox.
// Each takes the package's exports with a `device`.
import { assertSame, consume, fetchFixture, fetchModel, readWeight, requestDevice } from './gpu.mjs';
import { assertDot, assertValues, logicalValues } from './wgsl-weights.mjs';

/** Model Optimizer alone reads the code for -0 as +0. */
const comparison = (model) => ({ signedZeros: !model.startsWith('modelopt-nvfp4') });

/** A type's whole fixture, whose later blocks hold subnormal, huge and other awkward scales. */
async function loadType(t, dtype, config) {
  const stored = await fetchFixture(`types/${dtype}.bin`);
  const values = await fetchFixture(`types/${dtype}.f32`, Float32Array);
  const columns = values.length % 512 === 0 ? 512 : 256;
  const location = { dtype, shape: [values.length / columns, columns] };
  return { values, ...(await t.loadTensorToGPU(stored, location, dtype, { device: t.device, ...config })) };
}

/** Gives `visit(weight, reference, location)` each tensor of a fixture model that has real values. */
async function visitModel(t, name, config, visit) {
  const { url, tensors } = await fetchModel(name);
  const model = await t.openModel(url);
  const filter = Object.keys(tensors).filter((name) => {
    const { dtype, storage } = model.tensors.get(name);
    return storage?.companions || t.dtypeInfo(dtype).array === 'Float32Array';
  });
  const weights = await model.loadToGPU({ device: t.device, filter, ...config });
  for (const [name, weight] of weights.tensors) await visit(weight, tensors[name], model.tensors.get(name));
  weights.destroy();
  model.close();
}

const typeCheck = (assert, options) => async (t, dtype) => {
  const { data, values } = await loadType(t, dtype, { output: 'raw' });
  await assert(t, data, values, dtype, options);
  data.buffer.destroy();
};

/** `pick` says which weights to check. */
const modelCheck = (assert, t, name, pick) =>
  visitModel(t, name, { output: 'raw', pack: true }, (weight, reference, location) =>
    pick(weight)
      ? assert(t, weight, logicalValues(location, reference), weight.label, comparison(name))
      : undefined,
  );

/** Dot products are slow to compile, so only the first weight of each type and set of companions gets one. */
function firstOfItsKind() {
  const seen = new Set();
  return ({ dtype, companions }) => {
    const kind = `${dtype} ${Object.keys(companions ?? {})}`;
    return companions && !seen.has(kind) && seen.add(kind);
  };
}

export const CHECKS = {
  async decodeType(t, dtype) {
    const result = await loadType(t, dtype, { output: 'f32', decodeOn: 'gpu' });
    assertSame(await consume(t.device, result), result.values, dtype);
  },
  decodeModel: (t, name) =>
    visitModel(t, name, { output: 'f32', decodeOn: 'gpu' }, async (weight, { values }) =>
      assertSame(await readWeight(t.device, weight), values, weight.label, comparison(name)),
    ),
  async narrow(t) {
    const input = await fetchFixture('narrowing/input.f32', Float32Array);
    const expected = await fetchFixture('narrowing/f16.bin', Float16Array);
    const config = { device: t.device, output: 'f16', decodeOn: 'gpu' };
    // All but the first value take the kernel for ragged steps.
    for (const first of [0, 1]) {
      const result = await t.loadTensorToGPU(
        input.subarray(first),
        { dtype: 'F32', shape: [input.length - first] },
        '',
        config,
      );
      assertSame(
        new Float16Array((await consume(t.device, result)).slice().buffer),
        expected.subarray(first),
      );
    }
  },
  typeValues: typeCheck(assertValues),
  // A large vector brings the products of subnormal scales into the range that GPUs keep.
  typeDot: typeCheck(assertDot, { size: 2 ** 30 }),
  modelValues: (t, name) => modelCheck(assertValues, t, name, () => true),
  modelDot: (t, name) => modelCheck(assertDot, t, name, firstOfItsKind()),
};

/** Runs checks, each `[name, argument]`, on a new device. Gives the message of each one's failure, or null. */
export async function runChecks(library, list) {
  await library.init();
  const device = await requestDevice();
  const failures = [];
  for (const [name, argument] of list) {
    const failure = await CHECKS[name]({ ...library, device }, argument).catch((error) => `${error}`);
    failures.push([...device.uncapturedErrors.splice(0), failure].join('\n').trim() || null);
  }
  device.destroy();
  return failures;
}
