// The ways of loading whose memory is measured. Each frees its tensors as they come.
import { openModel } from '../../dist/index.js';
import { device } from './device.mjs';

const CONFIG = { device, output: 'raw', split: true };
const free = ({ allocatedBuffers }) => {
  for (const buffer of allocatedBuffers) buffer.destroy();
};

/** `pauses` gives the milliseconds for which the consumer is busy with each tensor in turn; the last one repeats. */
export async function stream(url, open, pauses = [0]) {
  const model = await openModel(url, open);
  let count = 0;
  for await (const result of model.streamToGPU(CONFIG)) {
    free(result);
    const pause = pauses[count++] ?? pauses.at(-1);
    if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
  }
  model.close();
}

export async function allAtOnce(url, open) {
  const model = await openModel(url, open);
  await Promise.all([...model.tensors.keys()].map((name) => model.loadTensorToGPU(name, CONFIG).then(free)));
  model.close();
}

export const collect = () => globalThis.gc();
