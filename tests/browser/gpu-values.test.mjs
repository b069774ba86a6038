// Every fixture model on the GPU, against the values that its own library decodes.
import { modelNames } from '../support/fixtures.mjs';
import { gpuTests } from '../support/gpu-page.mjs';

const gpuTest = gpuTests();

for (const name of modelNames) {
  // Model Optimizer alone reads the code for -0 as +0.
  const argument = { name, signedZeros: name !== 'modelopt-nvfp4' };

  gpuTest(
    `${name}: shaders and the CPU give its library's values, whole, by rows and by expert`,
    async (
      { device, openModel, dtypeInfo, fetchModel, consume, readWeight, assertSame, assertEqual },
      argument,
    ) => {
      const { url, tensors } = await fetchModel(argument.name);
      const model = await openModel(url);
      const filter = Object.keys(tensors).filter((name) => {
        const { dtype, storage } = model.tensors.get(name);
        return storage?.companions || dtypeInfo(dtype).array === 'Float32Array';
      });
      for (const decodeOn of ['gpu', 'cpu']) {
        const config = { device, output: 'f32', decodeOn };
        const weights = await model.loadToGPU({ ...config, filter });
        for (const name of filter) {
          const { shape, values } = tensors[name];
          const label = `${name} on the ${decodeOn}`;
          assertEqual(weights.tensors.get(name).shape, shape, label);
          assertSame(await readWeight(device, weights.tensors.get(name)), values, label, argument);

          const { layout, originalShape } = model.tensors.get(name);
          const width = shape.at(-1);
          if (!(values.length / width > 2) || (layout === 'column' && !originalShape)) continue;
          const rows = [1, values.length / width - 1];
          const inner = await consume(device, await model.loadTensorToGPU(name, { ...config, rows }));
          assertSame(inner, values.subarray(width, -width), `${label}, inner rows`, argument);
          if (shape.length < 3) continue;
          const expert = shape[0] - 1;
          const last = await consume(device, await model.loadTensorToGPU(name, { ...config, expert }));
          assertSame(last, values.subarray(-values.length / shape[0]), `${label}, last expert`, argument);
        }
        weights.destroy();
      }
      model.close();
    },
    argument,
  );

  gpuTest(
    `${name}: raw buffers and their companions hold the same values`,
    async ({ device, openModel, loadTensorToCPU, fetchModel, readWeight, assertSame }, argument) => {
      const { url, tensors } = await fetchModel(argument.name);
      const model = await openModel(url);
      const weights = await model.loadToGPU({ device, output: 'raw', filter: Object.keys(tensors) });
      for (const [name, weight] of weights.tensors) {
        // Buffers are little-endian, and the `shape` companion is not uploaded.
        const { storage, ...location } = { ...model.tensors.get(name), bigEndian: false };
        const companions = {};
        for (const { role, tensorId } of storage?.companions ?? []) {
          if (role === 'shape') continue;
          const bytes = await readWeight(device, weight.companions[role]);
          companions[role] = { bytes, location: { ...model.storedTensors.get(tensorId), bigEndian: false } };
        }
        location.storage = { ...storage, companions: undefined };
        const values = loadTensorToCPU(await readWeight(device, weight), location, name, {
          output: 'f32',
          companions,
        });
        assertSame(values, tensors[name].values, name, argument);
      }
      weights.destroy();
      model.close();
    },
    argument,
  );
}
