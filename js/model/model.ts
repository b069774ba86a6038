import { pulled } from '../async/pulled.js';
import type { MetadataValue } from '../catalog/catalog.js';
import { flag, record, refuseOptions } from '../checks.js';
import { invalidArgument } from '../errors.js';
import { GPUDestination } from '../gpu/destination.js';
import { ArrayDestination } from '../load/arrays.js';
import { selectedRuns } from '../load/selection.js';
import { cpuSettings, gpuSettings } from '../load/settings.js';
import type { ModelTensor } from '../location.js';
import type {
  CPUOptions,
  GPUConfig,
  ModelCPUOptions,
  ModelGPUConfig,
  PlanConfig,
  Selection,
  TransferOptions,
} from '../options.js';
import type { ArrayFor, GPULoadResult, LoadedWeights, LoadPlan, WeightFor } from '../results.js';
import { checkWholeModelConfig, chooseWeights } from './choose.js';
import { readElements } from './elements.js';
import { planLoad } from './plan.js';
import {
  type CacheStatus,
  type CacheStatusOptions,
  cacheStatus,
  type PrefetchOptions,
  prefetch,
} from './prefetch.js';
import type { ModelLoad, TensorReader } from './reader.js';
import { readFile } from './side-files.js';

const readers = new WeakMap<Model, TensorReader>();

/** @internal */
export function readerOf(model: Model): TensorReader {
  const reader = readers.get(model);
  if (reader) return reader;
  throw invalidArgument('Expected a model from `await openModel(source)`.');
}

type Route<Result> = Pick<ModelLoad<Result>, 'settings' | 'destination'>;

function toGPU(reader: TensorReader, config: Omit<GPUConfig, 'output'> | ModelGPUConfig) {
  const reference = (name: string, first: number, count: number) =>
    readElements(reader, name, [[first, count]], { signal: config.signal }) as Promise<Float32Array>;
  const destination = new GPUDestination(config as GPUConfig, reference);
  return { destination, settings: gpuSettings(reader.withLayout(config)) };
}

function toCPU(reader: TensorReader, options: Pick<CPUOptions, 'out' | 'q4kLayout'>) {
  refuseOptions(options, ['target'], 'a load to the CPU');
  const settings = cpuSettings('array', reader.withLayout(options).q4kLayout);
  return { destination: new ArrayDestination(options.out), settings };
}

function wholeModel(reader: TensorReader, config: PlanConfig) {
  checkWholeModelConfig(config);
  return { weights: chooseWeights(reader.catalog, config) };
}

/** Nothing is checked or started until the first item is asked for. */
function stream<Result>(
  reader: TensorReader,
  given: ModelCPUOptions | undefined,
  route: (options: ModelCPUOptions) => Route<Result>,
  item: (name: string, result: Result) => unknown,
) {
  return pulled(async (offer, stop) => {
    const options = record(given, 'options');
    const stream = (name: string, claim: () => Result) => offer(() => item(name, claim()));
    const ordered = Array.isArray(options.filter);
    await reader.load({ ...route(options), ...wholeModel(reader, options), stream, ordered }, options, stop);
  });
}

async function loadOne<Result>(
  reader: TensorReader,
  name: string,
  options: Selection & TransferOptions & Pick<CPUOptions, 'output'>,
  route: Route<Result>,
): Promise<Result> {
  refuseOptions(options, ['fuse', 'companions'], "a call for one of a model's tensors");
  const tensor = reader.find(name, flag(options.stored, 'stored'));
  const weights = [reader.part(tensor, options.output, selectedRuns(options, name))];
  const sparing = !!(options.rowIndices ?? options.experts);
  return (await reader.load({ ...route, weights, sparing }, options))[0] as Result;
}

/** An open model. Only its headers have been read; each load reads the bytes that it needs. */
export class Model implements Disposable {
  readonly format: 'gguf' | 'safetensors' | 'rdrr';
  /** Large values are built on first `get`. */
  readonly metadata: ReadonlyMap<string, MetadataValue>;
  /** By name, in file order. A quantized weight and its companions are one entry. */
  readonly tensors: ReadonlyMap<string, ModelTensor>;
  /** The tensors as the files store them, companions included. */
  readonly storedTensors: ReadonlyMap<string, ModelTensor>;
  /** The files that hold tensor data, by `shardIndex`. */
  readonly files: readonly { readonly name: string; readonly size: number | undefined }[];
  /** The parsed `config.json`, where opening read one or was given it. */
  readonly config: Readonly<Record<string, unknown>> | undefined;

  /** @internal */
  constructor(reader: TensorReader) {
    const { catalog } = reader;
    this.format = catalog.format;
    this.metadata = catalog.metadata;
    this.tensors = catalog.tensors;
    this.storedTensors = catalog.storedTensors;
    this.files = catalog.files.map(({ name, size }) => ({ name, size }));
    this.config = catalog.config;
    readers.set(this, reader);
  }

  /** The bytes of a GGUF string or of each string in an array, for tokens that are not valid UTF-8. */
  metadataBytes(key: string): Uint8Array | Uint8Array[] | undefined {
    return readerOf(this).catalog.metadataBytes(key);
  }

  /** Says what `loadToGPU` would need and do. Without a `device`, no limits apply. */
  plan(config: PlanConfig = {}): LoadPlan {
    const reader = readerOf(this);
    return planLoad(reader, reader.withLayout(record(config, 'config')));
  }

  /** Loads the chosen tensors in one pass. If it fails, every buffer is freed. */
  async loadToGPU<const Config extends ModelGPUConfig>(
    config: Config,
  ): Promise<LoadedWeights<WeightFor<Config>>> {
    const reader = readerOf(this);
    const results = await reader.load({ ...toGPU(reader, config), ...wholeModel(reader, config) }, config);
    const tensors = new Map<string, WeightFor<Config>>();
    for (const { data } of results) tensors.set(data.label, data as WeightFor<Config>);
    const buffers = results.flatMap(({ allocatedBuffers }) => allocatedBuffers);
    const destroy = () => {
      for (const buffer of buffers) buffer.destroy();
    };
    return { tensors, destroy, [Symbol.dispose]: destroy };
  }

  /**
   * Like `loadToGPU`, but yields each tensor as soon as it is ready. What has been yielded is yours to destroy.
   * Under `pack`, later tensors go into the same buffers, so keep those until the loop has ended.
   */
  streamToGPU<const Config extends ModelGPUConfig>(
    config: Config,
  ): AsyncGenerator<{ readonly name: string } & GPULoadResult<WeightFor<Config>>, void> {
    const reader = readerOf(this);
    return stream(
      reader,
      config,
      () => toGPU(reader, config),
      (name, result) => ({ name, ...result }),
    ) as never;
  }

  /** Decodes the chosen tensors in one pass, and yields each as soon as it is ready. */
  streamToCPU<const Options extends ModelCPUOptions = Record<never, never>>(
    options?: Options,
  ): AsyncGenerator<{ readonly name: string; readonly data: ArrayFor<Options> }, void> {
    const reader = readerOf(this);
    return stream(
      reader,
      options,
      (checked) => toCPU(reader, checked),
      (name, data) => ({ name, data }),
    ) as never;
  }

  /** Loads one tensor, or some of its rows, to the GPU. */
  async loadTensorToGPU<const Config extends Omit<GPUConfig, 'companions'> & Selection>(
    name: string,
    config: Config,
  ): Promise<GPULoadResult<WeightFor<Config>>> {
    const reader = readerOf(this);
    return loadOne(reader, name, config, toGPU(reader, config)) as never;
  }

  /** Reads one tensor, or some of its rows, into an array. */
  async loadTensorToCPU<
    const Options extends Omit<CPUOptions, 'companions'> & Selection & TransferOptions = Record<never, never>,
  >(name: string, options?: Options): Promise<ArrayFor<Options>> {
    const reader = readerOf(this);
    const checked = record<CPUOptions>(options, 'options');
    return loadOne(reader, name, checked, toCPU(reader, checked)) as never;
  }

  /** The bytes of a file beside the model, such as its tokenizer, through the same headers, commit and cache. */
  async readFile(name: string, options?: Pick<TransferOptions, 'signal'>): Promise<Uint8Array> {
    return readFile(readerOf(this), name, options?.signal);
  }

  /** Stores the chosen tensors in the cache without building them. Fails with `STORAGE` if they do not fit. */
  async prefetch(options?: PrefetchOptions): Promise<void> {
    return prefetch(readerOf(this), options);
  }

  /** Says how much of the chosen tensors is in the cache, without asking the server. */
  async cacheStatus(options?: CacheStatusOptions): Promise<CacheStatus> {
    return cacheStatus(readerOf(this), options);
  }

  /** Ends running loads, and releases requests and handles. What has been loaded stays valid. */
  close(): void {
    readerOf(this).close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
