// The ways to get a model onto the GPU: ours, the usual one, and the limits. Each ends when the GPU is done.
import { openModel } from '../../dist/index.js';
import { device, finish, upload } from './device.mjs';

export const fresh = (url) => fetch(url, { cache: 'no-store' });

export async function ours(source, { open, ...config } = {}) {
  const model = await openModel(source, open);
  const weights = await model.loadToGPU({ device, output: 'raw', ...config });
  model.close();
  return finish([weights]);
}

export async function oursToCPU(source) {
  const model = await openModel(source);
  for await (const _tensor of model.streamToCPU());
  model.close();
}

/** The places of a model's tensors, which the usual way gets for free. */
export async function tensorsOf(url) {
  const model = await openModel(url);
  model.close();
  return [...model.tensors.values()];
}

export async function usual(body, tensors) {
  const buffer = await (await body).arrayBuffer();
  return finish(tensors.map(({ offset, size }) => upload(new Uint8Array(buffer, offset, size))));
}

/** Reads a stream into one reused buffer, and does nothing with it. */
export async function drain(stream) {
  const reader = stream.getReader({ mode: 'byob' });
  for (let buffer = new ArrayBuffer(4 << 20); ; ) {
    const { value, done } = await reader.read(new Uint8Array(buffer));
    if (done) return;
    buffer = value.buffer;
  }
}

/** The least that any streaming loader does: one request, read into one buffer and uploaded as it comes. */
export async function bareLoop(stream) {
  const reader = stream.getReader({ mode: 'byob' });
  const buffers = [];
  for (let buffer = new ArrayBuffer(2 << 20); ; ) {
    const { value, done } = await reader.read(new Uint8Array(buffer), { min: buffer.byteLength });
    if (value.length) buffers.push(upload(value));
    if (done) return finish(buffers);
    device.queue.submit([]);
    buffer = value.buffer;
  }
}

/** Fills buffers of the tensors' sizes from memory that is already there. */
export async function uploadOnly(sizes) {
  const chunk = new Uint8Array(2 << 20);
  const buffers = [];
  let done;
  for (const size of sizes) {
    const buffer = device.createBuffer({
      size: Math.ceil(size / 4) * 4,
      usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST,
    });
    for (let at = 0; at < buffer.size; at += chunk.length) {
      device.queue.writeBuffer(buffer, at, chunk, 0, Math.min(chunk.length, buffer.size - at));
      if (buffer.size - at < chunk.length / 2) continue;
      await done;
      done = device.queue.onSubmittedWorkDone();
    }
    buffers.push(buffer);
  }
  return finish(buffers);
}
