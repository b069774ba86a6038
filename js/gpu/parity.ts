// The parity check of `loaderDebug`.
import { loadTensorToCPU } from '../cpu.js';
import type { Job } from '../load/run.js';
import { USAGE } from './config.js';
import type { DeviceWatch } from './watch.js';

/** Decodes some of a tensor's values on the CPU. */
export type ReferenceReader = (name: string, first: number, count: number) => Promise<Float32Array>;

/** Describes the largest difference between a buffer's leading values and the CPU's. It never throws. */
export async function checkParity(
  watch: DeviceWatch,
  { plan, request }: Job,
  buffer: GPUBuffer,
  reference: ReferenceReader,
): Promise<string> {
  const { paritySamples = 0, firstElement = 0, forms } = plan;
  const { dtype, shape, byteLength } = forms[0];
  const label = `Q4_K parity of ${JSON.stringify(request.fields.name)}`;
  const valueBytes = byteLength / shape.reduce((a, b) => a * b, 1);
  const size = Math.ceil((paritySamples * valueBytes) / 4) * 4;
  try {
    const expected = await reference(request.fields.name, firstElement, paritySamples);
    const bytes = await watch.read(() => {
      const readable = watch.device.createBuffer({ size, usage: USAGE.MAP_READ | USAGE.COPY_DST });
      const encoder = watch.device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, 0, readable, 0, size);
      watch.device.queue.submit([encoder.finish()]);
      return readable;
    });
    const actual = loadTensorToCPU(bytes, { dtype, shape: [size / valueBytes] }, '', { output: 'f32' });
    const largest = expected.reduce(
      (most, value, i) => Math.max(most, Math.abs(value - (actual[i] as number))),
      0,
    );
    return `${label}: the largest GPU-versus-CPU difference in ${paritySamples} values is ${largest}.`;
  } catch (error) {
    return `${label} could not be checked: ${error}`;
  }
}
