import { loadTensorToGPU } from '../../dist/index.js';
import { race } from '../timing.mjs';
import { device, USAGE, upload } from './device.mjs';
import { ggmlTypes, LARGE, SMALL, storedValues } from './fixtures.mjs';

export const types = () =>
  ggmlTypes()
    .filter(({ name, array }) => array === 'Float32Array' && name !== 'F32')
    .map(({ name }) => name);

/** Stored bytes that are already on the GPU, to f32 in a buffer that is already there. */
export async function timeType(dtype) {
  const stored = upload(await storedValues(dtype, LARGE));
  const [from, buffer] = [0, 1].map(() => device.createBuffer({ size: LARGE * 4, usage: USAGE }));
  const decode = (count) => () =>
    loadTensorToGPU(stored, { dtype, shape: [count] }, dtype, { device, output: 'f32', target: { buffer } });
  const copy = () => {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(from, 0, buffer, 0, buffer.size);
    device.queue.submit([encoder.finish()]);
    return device.queue.onSubmittedWorkDone();
  };
  const times = await race({ copy, large: decode(LARGE), small: decode(SMALL) }, 3);
  for (const used of [stored, from, buffer]) used.destroy();
  return times;
}
