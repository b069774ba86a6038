import { race } from '../timing.mjs';
import { bareLoop, fresh, ours, oursToCPU, tensorsOf, uploadOnly, usual } from './loaders.mjs';

async function savedFile(url) {
  const handle = await (await navigator.storage.getDirectory()).getFileHandle('model', { create: true });
  await (await fresh(url)).body.pipeTo(await handle.createWritable());
  return handle.getFile();
}

/** A `Response`, a `File` or `Bytes` with the model at `url`, against the usual way to upload it. */
export async function source(url, kind) {
  const tensors = await tensorsOf(url);
  const file = kind === 'File' && (await savedFile(url));
  const bytes = kind === 'Bytes' && (await (await fresh(url)).arrayBuffer());
  return race({
    ours: async () => ours(file || bytes || (await fresh(url))),
    peer: () => usual(file || (bytes ? { arrayBuffer: () => bytes } : fresh(url)), tensors),
    ...(file && { bare: () => bareLoop(file.stream()) }),
  });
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
