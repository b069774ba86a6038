// Import maps do not reach workers, so this is a path. With a bundler, import 'tensorferry'.
import { openModel } from '/dist/index.js';

// A GPUDevice cannot be sent to another thread: the worker that loads the weights also runs the kernels.
async function load(url) {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error('This browser offers workers no WebGPU adapter.');
  const device = await adapter.requestDevice();

  const model = await openModel(url);
  try {
    const onProgress = ({ loadedBytes, totalBytes }) => postMessage({ progress: loadedBytes / totalBytes });
    return await model.loadToGPU({ device, output: 'f16', onProgress });
  } finally {
    model.close();
  }
}

self.onmessage = async ({ data: url }) => {
  try {
    const { tensors } = await load(url);
    const bytes = [...tensors.values()].reduce((sum, { byteLength }) => sum + byteLength, 0);
    postMessage({ status: `${tensors.size} tensors are on the worker's device, as ${bytes} bytes of f16.` });
  } catch (error) {
    postMessage({ status: error.message });
  }
};
