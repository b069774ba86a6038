// The caller's config and the device's facts, checked and in the types that C++ takes.
import type { Settings, Switches } from '../../wasm/prebuilt/tensorferry.js';
import { choice, flag, isAbsent, malformed, record } from '../checks.js';
import type { Output, RoutingConfig } from '../options.js';
import { type Module, wasm } from '../wasm.js';

export type RouteFunction = Exclude<keyof Module['RouteFunction'], 'values'>;

export interface LoadSettings {
  readonly settings: Settings;
  readonly switches: Switches;
}

type Config = Omit<RoutingConfig, 'output'>;

export function outputOf(output: Output | undefined, tensor?: string) {
  return choice(wasm().Output, output ?? 'auto', 'output', tensor);
}

function roleBits(roles: Config['q4kFusedRoles']): number {
  if (isAbsent(roles)) return 0;
  if (!Array.isArray(roles)) throw malformed('q4kFusedRoles', 'an array of roles');
  let bits = 0;
  for (const role of roles as NonNullable<Config['q4kFusedRoles']>)
    bits |= 1 << choice(wasm().Role, role, 'q4kFusedRoles[]').value;
  return bits;
}

export function switchesOf(config: Config, routeFunction: RouteFunction = 'loadTensorToGPU'): Switches {
  const { Layout, Processor, RouteFunction } = wasm();
  const { device, gpuCapabilities, q4kLayout } = config;
  if (!isAbsent(device) && !(device.features && device.limits)) throw malformed('device', 'your GPUDevice');
  const { hasF16, hasSubgroups } = isAbsent(gpuCapabilities)
    ? { hasF16: device?.features.has('shader-f16'), hasSubgroups: device?.features.has('subgroups') }
    : record(gpuCapabilities, 'gpuCapabilities');
  const debug = record(config.loaderDebug, 'loaderDebug');
  const mixedModes = { dense: false, fused: false, mixed: true };
  return {
    routeFunction: RouteFunction[routeFunction],
    decodeOn: choice(Processor, config.decodeOn ?? 'auto', 'decodeOn'),
    hasF16: flag(hasF16, 'gpuCapabilities.hasF16'),
    hasSubgroups: flag(hasSubgroups, 'gpuCapabilities.hasSubgroups'),
    fallbackAdapter: device?.adapterInfo?.isFallbackAdapter ?? false,
    keepF32Weights: flag(config.keepF32Weights, 'keepF32Weights', true),
    allowF32UpcastNonMatmul: flag(config.allowF32UpcastNonMatmul, 'allowF32UpcastNonMatmul'),
    useFusedQ4K: flag(config.useFusedQ4K, 'useFusedQ4K'),
    mixedQ4K: choice(mixedModes, config.q4kMaterializationMode ?? 'dense', 'q4kMaterializationMode'),
    q4kLayout: isAbsent(q4kLayout)
      ? Layout.unstated
      : choice({ row: Layout.row, col: Layout.col }, q4kLayout, 'q4kLayout'),
    q4kFusedRoleBits: roleBits(config.q4kFusedRoles),
    preferCpuDequant: flag(debug.preferCpuDequant, 'loaderDebug.preferCpuDequant'),
    forceGpuDequant: flag(debug.forceGpuDequant, 'loaderDebug.forceGpuDequant'),
    failOnCpuDequantPath: flag(debug.failOnCpuDequantPath, 'loaderDebug.failOnCpuDequantPath'),
  };
}

/** Without a device, no limits apply, and offsets suit any device. */
function settingsOf(destination: 'gpu' | 'array' | 'sink', config: Config, inputOnGpu = false): Settings {
  const limits = config.device?.limits;
  return {
    destination: wasm().Destination[destination],
    maxBufferSize: limits?.maxBufferSize ?? Infinity,
    maxBindingSize: limits?.maxStorageBufferBindingSize ?? Infinity,
    bindingAlignment: limits?.minStorageBufferOffsetAlignment ?? 256,
    split: flag(config.split, 'split'),
    pack: flag(config.pack, 'pack'),
    inputOnGpu,
  };
}

export function gpuSettings(
  config: Config,
  routeFunction?: RouteFunction,
  inputOnGpu?: boolean,
): LoadSettings {
  return { settings: settingsOf('gpu', config, inputOnGpu), switches: switchesOf(config, routeFunction) };
}

export function cpuSettings(destination: 'array' | 'sink', q4kLayout: Config['q4kLayout']): LoadSettings {
  return { settings: settingsOf(destination, {}), switches: switchesOf({ q4kLayout }) };
}
