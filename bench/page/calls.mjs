import * as library from '../../dist/index.js';
import { tensorLayout } from '../../dist/inspect.js';
import { race, repeated } from '../timing.mjs';
import { device, finish, upload } from './device.mjs';
import { SMALL, storedValues } from './fixtures.mjs';

/** Microseconds a call. */
export async function time(url) {
  const location = { dtype: 'Q4_K', shape: [16, 256], role: 'matmul' };
  const bytes = await storedValues('Q4_K', SMALL);
  const halves = await storedValues('F16', SMALL);
  const values = library.convertF16ToF32CPU(halves);
  const model = await library.openModel(await (await fetch(url)).arrayBuffer());
  const sync = {
    dtypeInfo: () => library.dtypeInfo('Q4_K'),
    tensorByteSize: () => library.tensorByteSize('Q4_K', SMALL),
    wgslDecoder: () => library.wgslDecoder('Q4_K'),
    shouldUseFusedQ4K: () => library.shouldUseFusedQ4K(location, { device }),
    tensorLayout: () => tensorLayout(location),
    convertF16ToF32CPU: () => library.convertF16ToF32CPU(halves),
    encodeTensor: () => library.encodeTensor('BF16', values),
    'model.plan, 360 tensors': () => model.plan({ device }),
  };
  const toGPU = (output) => async () =>
    (await library.loadTensorToGPU(bytes, location, 'w', { device, output })).data.buffer.destroy();
  const waiting = {
    'model.loadTensorToCPU': () => model.loadTensorToCPU('blk.0.attn_norm.weight'),
    'loadTensorToGPU, raw': toGPU('raw'),
    'loadTensorToGPU, f32': toGPU('f32'),
    'limit: one upload, awaited': async () => (await finish([upload(bytes)])) && undefined,
  };
  const inTurn = (call) => async () => {
    for (let i = 0; i < 200; i++) await call();
  };
  const times = await race({
    ...Object.fromEntries(Object.entries(sync).map(([name, call]) => [name, repeated(200, call)])),
    ...Object.fromEntries(Object.entries(waiting).map(([name, call]) => [name, inTurn(call)])),
  });
  return Object.entries(times).map(([name, milliseconds]) => [name, milliseconds * 5]);
}
