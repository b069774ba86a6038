// web-llm's own loader code. Its npm package lacks the WebAssembly runtime, so plain buffers stand in for
// that runtime's tensors, which can only flatter it.
import '../node_modules/@mlc-ai/web-runtime/lib/index.js';
import { device, finish, upload } from './device.mjs';

const { DLDevice, Instance } = globalThis.tvmjs;

export async function webLlm(folderUrl) {
  const buffers = [];
  const runtime = Object.assign(Object.create(Instance.prototype), {
    env: { logger: console.log },
    initProgressCallback: [],
    withNewScope: (action) => action(),
    detachFromCurrentScope: (tensor) => tensor,
    empty: () => ({ copyFromRawBytes: (bytes) => buffers.push(upload(bytes)), dispose() {} }),
    tensorCacheUpdate() {},
  });
  const gpu = Object.assign(new DLDevice('webgpu', 0), { sync: () => device.queue.onSubmittedWorkDone() });
  await runtime.fetchTensorCache(folderUrl, gpu);
  return finish(buffers);
}

export const clearWebLlmCache = () => caches.delete('tvmjs');
