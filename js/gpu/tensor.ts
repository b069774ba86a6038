// Bytes in hand, to the GPU.
import { Operation } from '../async/operation.js';
import { decodeInHand } from '../cpu.js';
import { invalidArgument } from '../errors.js';
import { bytesOf, requestInHand } from '../load/request.js';
import { onlyResult, runLoad } from '../load/run.js';
import type { TensorLocation } from '../location.js';
import type { BytesLike, GPUConfig } from '../options.js';
import type { GPULoadResult, WeightFor } from '../results.js';
import { memorySource } from '../source/memory.js';
import { init } from '../wasm.js';
import { requireDevice } from './config.js';
import { type GPUResult, gpuDestination, targetFields } from './destination.js';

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
  route: string | undefined,
  shardData: BytesLike | GPUBuffer,
  location: TensorLocation,
  name: string,
  config: GPUConfig,
): Promise<GPUResult> {
  requireDevice(config);
  await init();
  const buffer = (shardData as GPUBuffer)?.mapAsync === undefined ? undefined : (shardData as GPUBuffer);
  const makeRequest = () =>
    requestInHand(
      buffer ? undefined : bytesOf(shardData, '`shardData`', name),
      location,
      name,
      config.companions,
    );
  const request = makeRequest();
  Object.assign(request.fields, {
    route,
    output: config.output,
    target: targetFields(config, buffer),
    inputBufferSize: buffer?.size,
  });
  const reference = async (_name: string, first: number, count: number) => {
    if (buffer) throw invalidArgument('The stored bytes are in a GPUBuffer.');
    const leading = makeRequest();
    leading.fields.ranges = [[first, count]];
    return decodeInHand(leading, { q4kLayout: config.q4kLayout }) as Float32Array;
  };
  const setup = {
    files: request.inHand.map((bytes) => ({ source: async () => memorySource(bytes) })),
    requests: [request],
    destination: gpuDestination(config, reference, buffer),
    onProgress: config.onProgress,
  };
  return onlyResult(await Operation.run([config.signal], (operation) => runLoad(operation, setup)));
}

const loader = (route?: string) => load.bind(undefined, route) as TensorLoader;

/** Puts a tensor on the GPU, in the form that `config.output` or the routing rules choose. */
export const loadTensorToGPU: TensorLoader = /* @__PURE__ */ loader();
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
