import { memoryStats, openModel } from '../../dist/index.js';
import { device } from './device.mjs';

/** Streams a model, freeing each tensor as it comes. */
export async function stream(url, output = 'raw') {
  const start = performance.now();
  const model = await openModel(url);
  for await (const { allocatedBuffers } of model.streamToGPU({ device, output, split: true })) {
    for (const buffer of allocatedBuffers) buffer.destroy();
  }
  model.close();
  return { milliseconds: performance.now() - start, heapBytes: memoryStats().heapBytes };
}

export const collect = () => globalThis.gc();
