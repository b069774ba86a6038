// Compiles the shaders that a load needs before its first step, so that one that fails has done no harm.
import type { KernelInfo, Load } from '../../wasm/prebuilt/tensorferry.js';
import { TensorFerryError } from '../errors.js';
import { wasm } from '../wasm.js';

/** By device, then by kernel: the error of one that does not compile. */
const attempts = new WeakMap<GPUDevice, Map<number, Promise<TensorFerryError | undefined>>>();

async function compile(device: GPUDevice, kernel: number): Promise<TensorFerryError | undefined> {
  const { dtype, code, entryPoint } = wasm().describeKernel(kernel) as Record<keyof KernelInfo, string>;
  // The scope keeps the module's error from the caller's handlers. It says more than the pipeline's.
  device.pushErrorScope('validation');
  const module = device.createShaderModule({ label: `tensorferry ${dtype} decoder`, code });
  const moduleError = device.popErrorScope().catch(() => null);
  try {
    const pipeline = await device.createComputePipelineAsync({
      layout: 'auto',
      compute: { module, entryPoint },
    });
    wasm().keepPipeline(device, kernel, pipeline);
    return undefined;
  } catch (cause) {
    const { message } = (await moduleError) ?? (cause as Error);
    return new TensorFerryError(
      'UNSUPPORTED_DTYPE',
      `The shader that decodes ${dtype} does not compile on this device (${message.trim()}).`,
      { cause },
    );
  }
}

/** Resolves to the first failure, if any; undefined for a load without shaders. Each kernel is compiled once for a device. */
export function compileKernels(
  device: GPUDevice,
  load: Load,
): Promise<TensorFerryError | undefined> | undefined {
  const known = attempts.get(device) ?? new Map<number, Promise<TensorFerryError | undefined>>();
  attempts.set(device, known);
  const results = Array.from(wasm().kernelsOf(load), (kernel) => {
    if (!known.has(kernel)) known.set(kernel, compile(device, kernel));
    return known.get(kernel);
  });
  return results.length ? Promise.all(results).then((failures) => failures.find(Boolean)) : undefined;
}
