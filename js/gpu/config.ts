import { invalidArgument } from '../errors.js';
import type { TensorLocation } from '../location.js';
import type { RoutingConfig } from '../options.js';

export function requireDevice(config: Pick<RoutingConfig, 'device'> | undefined): GPUDevice {
  if (config?.device?.queue) return config.device;
  throw invalidArgument('`device` must be your GPUDevice. To load without WebGPU, use loadTensorToCPU.');
}

/** WebGPU cannot tell a buffer's device. This knows it by a weight's `location`, of which a load has few. */
export const devices = new WeakMap<TensorLocation, GPUDevice>();

// The values are fixed by the WebGPU specification. Node's WebGPU does not define their globals.
export const USAGE = { MAP_READ: 0x1, COPY_SRC: 0x4, COPY_DST: 0x8, STORAGE: 0x80 };
export const MAP_MODE_READ = 0x1;
