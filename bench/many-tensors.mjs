// node --expose-gc many-tensors.mjs <model>. Streams a model, and prints what that takes for each tensor.
import { init, memoryStats, openModel } from '../dist/node.js';

function usedBytes() {
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers + memoryStats().heapUsedBytes;
}

await init();
const empty = usedBytes();
const model = await openModel(process.argv[2]);
const open = usedBytes();
const count = model.tensors.size;
const start = performance.now();
let [seen, most] = [0, 0];
for await (const _tensor of model.streamToCPU()) {
  if (seen++ % Math.ceil(count / 3) === 0) most = Math.max(most, usedBytes());
}
const seconds = (performance.now() - start) / 1000;
console.log(JSON.stringify({ seen, seconds, open: (open - empty) / count, load: (most - open) / count }));
