// Bytes in hand, to the GPU.
import { Operation } from '../async/operation.js';
import { bytesOf, checkTransferOptions } from '../checks.js';
import { decodeInHand } from '../cpu.js';
import { invalidArgument } from '../errors.js';
import { InHand } from '../load/in-hand.js';
import { PlannedLoad } from '../load/planned.js';
import { runLoad } from '../load/run.js';
import { selectedElements, selectedRuns } from '../load/selection.js';
import { gpuSettings, type RouteFunction } from '../load/settings.js';
import type { TensorLocation } from '../location.js';
import type { BytesLike, GPUConfig } from '../options.js';
import type { GPULoadResult, WeightFor } from '../results.js';
import { init } from '../wasm.js';
import { requireDevice } from './config.js';
import { GPUDestination, type GPUResult } from './destination.js';

/**
 * Loads one tensor from its stored bytes, or from a `COPY_SRC` buffer that holds them. It resolves once the GPU
 * has accepted the work; until then the bytes must not change.
 */
export type TensorLoader = <const Config extends GPUConfig>(
  shardData: BytesLike | GPUBuffer,
  location: TensorLocation,
  name: string,
  config: Config,
) => Promise<GPULoadResult<WeightFor<Config>>>;

async function load(
  route: RouteFunction,
  shardData: BytesLike | GPUBuffer,
  location: TensorLocation,
  name: string,
  config: GPUConfig,
): Promise<GPUResult> {
  requireDevice(config);
  checkTransferOptions(config);
  await init();
  const buffer = (shardData as GPUBuffer)?.mapAsync === undefined ? undefined : (shardData as GPUBuffer);
  const bytes = buffer ? undefined : bytesOf(shardData, '`shardData`', name);
  const held = new InHand(bytes, location, name, config.companions);
  const reference = async (_name: string, first: number, count: number) => {
    if (buffer) throw invalidArgument('The stored bytes are in a GPUBuffer.');
    return decodeInHand(
      held,
      { q4kLayout: config.q4kLayout },
      selectedElements([[first, count]]),
    ) as Float32Array;
  };
  const destination = new GPUDestination(config, reference, buffer);
  const settings = gpuSettings(config, route, !!buffer);
  const planned = PlannedLoad.inHand(held, settings, config.output, selectedRuns(config, name));
  try {
    const setup = { supply: { inHand: held.inputs }, destination, onProgress: config.onProgress };
    const [result] = await Operation.run([config.signal], (operation) => runLoad(planned, operation, setup));
    return result as GPUResult;
  } finally {
    planned.delete();
  }
}

const loader = (route: RouteFunction) => load.bind(undefined, route) as TensorLoader;

/** Puts a tensor on the GPU, in the form that `config.output` or the routing rules choose. */
export const loadTensorToGPU: TensorLoader = /* @__PURE__ */ loader('loadTensorToGPU');
/** Uploads Q4_K blocks unchanged. */
export const loadQ4KFused: TensorLoader = /* @__PURE__ */ loader('loadQ4KFused');
/** Decodes Q4_K to the type that `getQ4KOutputDtype` gives. */
export const loadQ4KDequant: TensorLoader = /* @__PURE__ */ loader('loadQ4KDequant');
/** Decodes Q6_K to the type that `getQ4KOutputDtype` gives. */
export const loadQ6K: TensorLoader = /* @__PURE__ */ loader('loadQ6K');
/** Converts BF16 to the type that `getQ4KOutputDtype` gives. */
export const loadBF16: TensorLoader = /* @__PURE__ */ loader('loadBF16');
/** Uploads F32 unchanged, and F16 unchanged or widened. */
export const loadFloat: TensorLoader = /* @__PURE__ */ loader('loadFloat');
/** Uploads W4A16 codes and their companions unchanged. Needs `isW4A16FusedEligible`. */
export const loadW4A16Fused: TensorLoader = /* @__PURE__ */ loader('loadW4A16Fused');
/** Decodes W4A16 to the type that `getQ4KOutputDtype` gives. */
export const loadW4A16Dequant: TensorLoader = /* @__PURE__ */ loader('loadW4A16Dequant');
/** Uploads LiteRT INT4 codes unchanged. Needs `isLiteRTAffineInt4FusedEligible`. */
export const loadLiteRTInt4Fused: TensorLoader = /* @__PURE__ */ loader('loadLiteRTInt4Fused');
