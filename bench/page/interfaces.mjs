import { race } from '../timing.mjs';
import { fresh, ours, oursToCPU, tensorsOf, uploadOnly, usual } from './loaders.mjs';

export async function sources(url) {
  const tensors = await tensorsOf(url);
  const bytes = await (await fresh(url)).arrayBuffer();
  const handle = await (await navigator.storage.getDirectory()).getFileHandle('model', { create: true });
  await new Blob([bytes]).stream().pipeTo(await handle.createWritable());
  const file = await handle.getFile();
  const pair = (source, body) =>
    race({ ours: async () => ours(await source()), peer: () => usual(body(), tensors) });
  return {
    Response: await pair(
      () => fresh(url),
      () => fresh(url),
    ),
    File: await pair(
      () => file,
      () => file,
    ),
    Bytes: await pair(
      () => bytes,
      () => ({ arrayBuffer: () => bytes }),
    ),
  };
}

/** Each decoded output, beside only writing that many bytes to the same place. */
export async function outputs(url) {
  const counts = (await tensorsOf(url)).map(({ shape }) => shape.reduce((a, b) => a * b, 1));
  const toGPU = (output, bytes) =>
    race(
      { ours: () => ours(url, { output }), limit: () => uploadOnly(counts.map((count) => count * bytes)) },
      3,
    );
  const fill = () => counts.forEach((count) => void new Float32Array(count).fill(1));
  return {
    f32: await toGPU('f32', 4),
    f16: await toGPU('f16', 2),
    CPU: await race({ ours: () => oursToCPU(url), limit: fill }, 3),
  };
}

export function inWorker(url) {
  const worker = new Worker('/bench/page/worker.mjs', { type: 'module' });
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data === 'ready' ? worker.postMessage(url) : resolve(data));
    worker.onerror = reject;
  }).finally(() => worker.terminate());
}
