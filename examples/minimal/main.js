import { openModel } from 'tensorferry';

const progress = document.querySelector('progress');
const status = document.querySelector('[role=status]');

try {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error('This browser offers no WebGPU adapter.');
  const device = await adapter.requestDevice();

  const model = await openModel(new URL('../viewer/sample.gguf', import.meta.url)); // Reads the header only.
  const weights = await model.loadToGPU({
    device,
    output: 'raw', // Or 'f32' or 'f16', to decode.
    onProgress: ({ loadedBytes, totalBytes }) => {
      progress.value = loadedBytes / totalBytes;
    },
  });
  model.close(); // The buffers are yours until weights.destroy().

  status.textContent = [...weights.tensors]
    .map(
      ([name, { dtype, shape, buffer }]) =>
        `${name}: ${dtype} [${shape}] in a GPUBuffer of ${buffer.size} bytes`,
    )
    .join('\n');
} catch (error) {
  status.textContent = error.message;
}
