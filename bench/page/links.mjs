// Single timed runs over simulated links, which are too steady and too slow to need rounds.
import { deleteCache, openModel } from '../../dist/index.js';
import { device, finish } from './device.mjs';
import { drain, ours } from './loaders.mjs';

async function timed(run) {
  const start = performance.now();
  const cleanUp = await run();
  const milliseconds = performance.now() - start;
  await cleanUp?.();
  return milliseconds;
}

export const oneFetch = (url, headers) =>
  timed(async () => drain((await fetch(url, { cache: 'no-store', headers })).body));

/** From `openModel` until the GPU has the weights, with an empty cache. */
export async function load(url, open, config) {
  await deleteCache();
  return timed(() => ours(url, { open, ...config }));
}

/** Streams a model, and gives the time from the call at which each tensor came. */
export async function arrivals(url, open, filter) {
  const model = await openModel(url, open);
  const times = {};
  const buffers = [];
  const start = performance.now();
  for await (const { name, allocatedBuffers } of model.streamToGPU({ device, output: 'raw', filter })) {
    times[name] = performance.now() - start;
    buffers.push(...allocatedBuffers);
  }
  model.close();
  await (await finish(buffers))();
  return times;
}

let opened;

export async function open(url, options) {
  await deleteCache();
  opened?.close();
  opened = await openModel(url, options);
}

export const rows = (name, rowIndices) =>
  timed(async () => void (await opened.loadTensorToCPU(name, { rowIndices })));
