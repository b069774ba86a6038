// From a source to a model's validated tensors, which stay in C++ and are mirrored here as plain data.
import type { ModelHandle, ModelReader, ShardInfo } from '../../wasm/prebuilt/tensorferry.js';
import type { Operation } from '../async/operation.js';
import { invalidArgument, type ModelChoice, TensorFerryError } from '../errors.js';
import { closedError, wrongSize } from '../source/failures.js';
import type { ByteSource, Origin } from '../source/source.js';
import { check, parse, toRequest, wasm } from '../wasm.js';
import { deepFreeze } from './frozen.js';
import { type OpenedFile, type ReadFiles, readHeaders } from './headers.js';
import { type Metadata, readMetadata } from './metadata.js';
import { type Pause, pacer } from './pause.js';
import { type CatalogTensors, readTensors } from './tensors.js';

export type { MetadataValue, NumericArray } from './metadata.js';

/** A file that holds tensor data. */
export interface CatalogFile {
  name: string;
  /** As `Origin.sibling` takes it. */
  path: string;
  size?: number;
  sha256?: string;
  /** Always the same source, already accepted. A manifest's shard is opened by the first call. */
  source(): Promise<ByteSource>;
}

/** Which model is opened, and how strictly. */
export interface CatalogOptions {
  /** The content of `config.json`, for quantized safetensors that cannot reach the file beside them. */
  config?: object | string | undefined;
  /** Picks among the models of a folder or repository by a part of the name, such as `Q4_K_M` or `fp16`. */
  variant?: string | undefined;
  /** Opens the shards that are there although others are missing. Otherwise that is `NOT_FOUND`. */
  partial?: boolean | undefined;
  /** Told of blemishes that do not keep the model from loading. By default they go to `console.warn`. */
  onWarning?: ((message: string) => void) | undefined;
}

export interface Catalog extends Metadata, CatalogTensors {
  format: 'gguf' | 'safetensors' | 'rdrr';
  /** The tensors in C++, until `close()`. @internal */
  handle: ModelHandle;
  /** By `shardIndex`. */
  files: readonly CatalogFile[];
  /** The model's folder within the origin's listing, with its last slash; otherwise empty. */
  folder: string;
  config: Readonly<Record<string, unknown>> | undefined;
  /** Why the shards' hashes cannot be checked. */
  unverifiable?: string;
  q4kLayout?: 'row' | 'col';
  /** Closes every source that was opened, and deletes the handle. */
  close(): void;
}

/** Frees the tensors of a model that was dropped without being closed. */
const unclosed = new FinalizationRegistry<ModelHandle>((handle) => handle.delete());

function catalogFile(
  { file, path, size, sha256 }: ShardInfo,
  opened: OpenedFile[],
  open: (path: string) => Promise<ByteSource>,
): CatalogFile {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const openShard = async () => {
    const source = await open(path);
    const error = wrongSize(name, source.size, size);
    if (error) throw error;
    source.accept(0);
    return source;
  };
  let source = file < 0 ? undefined : Promise.resolve((opened[file] as OpenedFile).source);
  return {
    name,
    path,
    ...(size >= 0 && { size }),
    ...(sha256 && { sha256 }),
    source() {
      source ??= openShard().catch((error) => {
        source = undefined;
        throw error;
      });
      return source;
    },
  };
}

function start(reader: ModelReader, { entry, listing }: Origin, options: CatalogOptions): void {
  const { config, variant, partial } = options;
  if (typeof (variant ?? '') !== 'string') throw invalidArgument('`variant` must be a string.');
  if (typeof (partial ?? false) !== 'boolean') throw invalidArgument('`partial` must be true or false.');
  const configText = typeof config === 'string' ? config : config ? toRequest(config) : undefined;
  check(reader.start(entry?.name, listing, configText, variant ?? '', partial ?? false));
}

/** Adds what the caller can do about an error of the reader's: choose a model, or do without some shards. */
function withRemedies(
  error: unknown,
  reader: ModelReader,
  { absences }: ReadFiles,
  { sizes }: Origin,
): unknown {
  if (!(error instanceof TensorFerryError)) return error;
  const module = wasm();
  const choices = Array.from({ length: module.choiceCount(reader) }, (_, i) => module.choice(reader, i));
  const withSize = (choice: ModelChoice) => {
    const size = choice.files.reduce((sum, path) => sum + (sizes?.get(path) ?? NaN), 0);
    return Number.isNaN(size) ? choice : { ...choice, size };
  };
  if (choices.length) return Object.assign(error, { choices: choices.map(withSize) });
  const missing = module.missingShards(reader);
  if (error.code !== 'NOT_FOUND' || !missing.length) return error;
  const cause = absences.get(error.file);
  return Object.assign(error, { missing }, cause && { cause }, cause?.status && { status: cause.status });
}

/** The sources of one model, which are closed together. */
class Sources {
  readonly #open: ByteSource[];
  #closed = false;

  constructor(readonly origin: Origin) {
    this.#open = origin.entry ? [origin.entry] : [];
  }

  async open(path: string): Promise<ByteSource> {
    const source = await this.origin.sibling(path);
    this.#open.push(source);
    if (!this.#closed) return source;
    this.close();
    throw closedError(source.name);
  }

  close(): void {
    this.#closed = true;
    for (const source of this.#open.splice(0)) source.close();
  }
}

async function describe(
  reader: ModelReader,
  { opened }: ReadFiles,
  sources: Sources,
  options: CatalogOptions,
  pause: Pause,
) {
  const module = wasm();
  const summary = module.catalogSummary(reader);
  const { format, folder, unverifiable, q4kLayout } = summary;
  const shards = Array.from({ length: summary.shardCount }, (_, i) => module.catalogShard(reader, i));
  const described = {
    format,
    folder,
    ...readMetadata(reader, summary, opened[shards[0]?.file ?? 0]?.header ?? []),
    ...(await readTensors(reader, summary, pause)),
    files: shards.map((shard) => catalogFile(shard, opened, (path) => sources.open(path))),
    config: deepFreeze(parse<Catalog['config'] | null>(module.catalogConfig(reader))) ?? undefined,
    ...(unverifiable && { unverifiable }),
    ...(q4kLayout && { q4kLayout: q4kLayout as 'row' | 'col' }),
  };
  for (const warning of summary.warnings) (options.onWarning ?? console.warn)(warning);
  return described;
}

/** Reads a model's headers. The module must be initialised. On failure, every source is closed. */
export async function readCatalog(
  origin: Origin,
  options: CatalogOptions,
  operation: Operation,
): Promise<Catalog> {
  const sources = new Sources(origin);
  const files: ReadFiles = { opened: [], absences: new Map() };
  const pause = pacer(operation.signal);
  const reader = new (wasm().ModelReader)();
  try {
    start(reader, origin, options);
    const open = async (file: number, path: string) =>
      (file ? undefined : origin.entry) ?? sources.open(path);
    await readHeaders(reader, open, files, operation, pause);
    const described = await describe(reader, files, sources, options, pause);
    for (const file of files.opened) if (file?.dataStart !== undefined) file.source.accept(file.dataStart);
    const handle = wasm().takeTensors(reader);
    unclosed.register(described.records, handle, handle);
    const close = () => {
      sources.close();
      if (unclosed.unregister(handle)) handle.delete();
    };
    return { ...described, handle, close };
  } catch (error) {
    sources.close();
    throw withRemedies(error, reader, files, origin);
  } finally {
    reader.delete();
  }
}
