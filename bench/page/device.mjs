const adapter = await navigator.gpu.requestAdapter();
const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;

export const device = await adapter.requestDevice({
  requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
});
export const USAGE = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;

const spare = device.createBuffer({ size: 4, usage: USAGE });

export function describe() {
  const { vendor, architecture, isFallbackAdapter } = adapter.info;
  const browser = /Chrome\/\d+/.exec(navigator.userAgent);
  return `${browser}, adapter ${vendor} ${architecture}${isFallbackAdapter ? ' (software)' : ''}`;
}

export function upload(bytes) {
  const buffer = device.createBuffer({ size: Math.ceil(bytes.byteLength / 4) * 4, usage: USAGE });
  device.queue.writeBuffer(buffer, 0, bytes.buffer, bytes.byteOffset, bytes.byteLength & ~3);
  return buffer;
}

/** Waits for the GPU, and returns the untimed clean-up. */
export async function finish(buffers) {
  await device.queue.onSubmittedWorkDone();
  return () => {
    for (const buffer of buffers) buffer.destroy();
    // Dawn frees them only after a submit.
    const encoder = device.createCommandEncoder();
    encoder.clearBuffer(spare);
    device.queue.submit([encoder.finish()]);
    return device.queue.onSubmittedWorkDone();
  };
}
