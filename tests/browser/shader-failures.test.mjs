// A shader that does not compile, as on a device whose compiler has a fault.
import { gpuTests } from '../support/gpu-page.mjs';

const gpuTest = gpuTests();

gpuTest('it is named, and the CPU decodes in its place unless the GPU was asked for', async (t) => {
  const device = await t.requestDevice();
  // Only a hardware adapter decodes by itself under `auto`.
  Object.defineProperty(device, 'adapterInfo', { value: { isFallbackAdapter: false } });
  let modules = 0;
  device.createShaderModule = ({ label, code }) => {
    modules++;
    return GPUDevice.prototype.createShaderModule.call(device, {
      label,
      code: label.includes('Q4_K') ? `${code} nonsense` : code,
    });
  };
  const { bytes, location, expected } = await t.fetchMatrix(t.dtypeInfo('Q4_K'), [512, 512]);
  const warnings = [];
  const config = { device, output: 'f32', onWarning: (message) => warnings.push(message) };
  const namesIt = (message) => /shader that decodes Q4_K does not compile.*nonsense/s.test(message);

  for (let time = 1; time <= 2; time++) {
    t.assertSame(await t.consume(device, await t.loadTensorToGPU(bytes, location, 'w', config)), expected);
    t.assertEqual([warnings.length, warnings.every(namesIt), modules], [time, true, 1], `${warnings}`);
  }

  const stored = t.filledBuffer(device, bytes);
  for (const [input, decodeOn] of [
    [bytes, 'gpu'],
    [stored, 'auto'],
  ]) {
    const loading = t.loadTensorToGPU(input, location, 'w', { ...config, decodeOn });
    t.assertEqual(namesIt((await t.assertRejects(loading, 'UNSUPPORTED_DTYPE')).message), true);
  }
  stored.destroy();

  const other = await t.fetchMatrix(t.dtypeInfo('Q8_0'), [512, 512]);
  t.assertSame(
    await t.consume(device, await t.loadTensorToGPU(other.bytes, other.location, 'w', config)),
    other.expected,
  );
  t.assertEqual([warnings.length, modules, device.uncapturedErrors, device.liveBuffers.size], [2, 2, [], 0]);
  device.destroy();
});
