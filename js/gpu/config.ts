import { invalidArgument } from '../errors.js';
import type { RoutingConfig } from '../options.js';

export function requireDevice(config: Pick<RoutingConfig, 'device'> | undefined): GPUDevice {
  if (config?.device?.queue) return config.device;
  throw invalidArgument('`device` must be your GPUDevice. To load without WebGPU, use loadTensorToCPU.');
}

/** The caller's settings and the device's facts, as C++ reads them. */
export function routingFields(config: Omit<RoutingConfig, 'output'> | null | undefined): object {
  const { device, gpuCapabilities } = config ?? {};
  return {
    keepF32Weights: config?.keepF32Weights,
    useFusedQ4K: config?.useFusedQ4K,
    q4kMaterializationMode: config?.q4kMaterializationMode,
    q4kFusedRoles: config?.q4kFusedRoles,
    q4kLayout: config?.q4kLayout,
    allowF32UpcastNonMatmul: config?.allowF32UpcastNonMatmul,
    loaderDebug: config?.loaderDebug,
    decodeOn: config?.decodeOn,
    split: config?.split,
    gpuCapabilities: gpuCapabilities ?? {
      hasF16: device?.features.has('shader-f16'),
      hasSubgroups: device?.features.has('subgroups'),
    },
    fallbackAdapter: device?.adapterInfo?.isFallbackAdapter,
    maxBufferSize: device?.limits.maxBufferSize,
    maxStorageBufferBindingSize: device?.limits.maxStorageBufferBindingSize,
  };
}

// The values are fixed by the WebGPU specification. Node's WebGPU does not define their globals.
export const USAGE = { MAP_READ: 0x1, COPY_SRC: 0x4, COPY_DST: 0x8, STORAGE: 0x80 };
export const MAP_MODE_READ = 0x1;
