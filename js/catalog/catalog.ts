// From a source to validated tensor locations. The result is plain data: no C++ state outlives the call.
import type { Operation } from '../async/operation.js';
import { breathe, taskIsLong } from '../async/pace.js';
import { TensorFerryError } from '../errors.js';
import type { ModelTensor } from '../location.js';
import { closedError, wrongSize } from '../source/failures.js';
import type { ByteSource, Origin } from '../source/source.js';
import { check, parse, toRequest, wasm } from '../wasm.js';
import { deepFreeze, FrozenMap, put } from './frozen.js';
import { type OpenedFile, readHeaders } from './headers.js';
import { type Metadata, readMetadata } from './metadata.js';
import type { Batch, ModelReader, Summary } from './reader.js';

export type { MetadataValue, NumericArray } from './metadata.js';

/** A file that holds tensor data. */
export interface CatalogFile {
  name: string;
  size?: number;
  sha256?: string;
  /** Always the same source, already accepted. A manifest's shard is opened by the first call. */
  source(): Promise<ByteSource>;
}

export interface Catalog extends Metadata {
  format: Summary['format'];
  /** The logical tensors, in file order. */
  tensors: ReadonlyMap<string, ModelTensor>;
  /** The tensors as stored, which is where companions are found. */
  storedTensors: ReadonlyMap<string, ModelTensor>;
  /** By `shardIndex`. */
  files: readonly CatalogFile[];
  /** Why the shards' hashes cannot be checked. */
  unverifiable?: string;
  q4kLayout?: 'row' | 'col';
  /** Closes every source that was opened. */
  close(): void;
}

/** Tensors cross in batches, so that the heap never holds the JSON of them all. */
const BATCH = 1024;

async function readTensors(
  reader: ModelReader,
  { tensorCount, grouped }: Summary,
): Promise<Pick<Catalog, 'tensors' | 'storedTensors'>> {
  const storedTensors = new FrozenMap<ModelTensor>();
  const tensors = grouped ? new FrozenMap<ModelTensor>() : storedTensors;
  const add = (map: FrozenMap<ModelTensor>, tensor: ModelTensor) => {
    const { size } = map;
    put(map, tensor.name, tensor);
    // Names that differ only in invalid UTF-8 are the same once they are text.
    if (map.size === size) {
      const message = 'Two tensors have the same name. The file is damaged: download or export it again.';
      throw new TensorFerryError('MALFORMED', message, { tensor: tensor.name });
    }
  };
  for (let first = 0; first < tensorCount; first += BATCH) {
    if (first && taskIsLong()) await breathe();
    const { stored, logical } = deepFreeze(parse<Batch>(reader.tensors(first, BATCH)));
    for (const tensor of stored) add(storedTensors, tensor);
    if (!grouped) continue;
    for (const tensor of logical)
      add(tensors, typeof tensor === 'number' ? (stored[tensor] as ModelTensor) : tensor);
  }
  return { tensors, storedTensors };
}

function catalogFile(
  { file, path, ...facts }: Summary['shards'][number],
  opened: OpenedFile[],
  open: (path: string) => Promise<ByteSource>,
): CatalogFile {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const openShard = async () => {
    const source = await open(path);
    const error = wrongSize(name, source.size, facts.size);
    if (error) throw error;
    source.accept(0);
    return source;
  };
  let source = file === undefined ? undefined : Promise.resolve((opened[file] as OpenedFile).source);
  return {
    name,
    ...facts,
    source() {
      source ??= openShard().catch((error) => {
        source = undefined;
        throw error;
      });
      return source;
    },
  };
}

/** Reads a model's headers. The module must be initialised. On failure, every source is closed. */
export async function readCatalog(
  origin: Origin,
  config: object | string | undefined,
  operation: Operation,
): Promise<Catalog> {
  const { entry, listing } = origin;
  const sources = entry ? [entry] : [];
  let closed = false;
  const close = () => {
    closed = true;
    for (const source of sources.splice(0)) source.close();
  };
  const open = async (path: string) => {
    const source = await origin.sibling(path);
    sources.push(source);
    if (!closed) return source;
    close();
    throw closedError(source.name);
  };

  const reader = new (wasm().ModelReader)();
  try {
    const configText = typeof config === 'string' ? config : config && toRequest(config);
    check(reader.start(toRequest({ entry: entry?.name, listing, config: configText })));
    const opened = await readHeaders(
      reader,
      async (job) => (entry && !job.file ? entry : open(job.path)),
      operation,
    );
    const summary = parse<Summary>(reader.summary());
    const { format, unverifiable, q4kLayout, shards } = summary;
    const catalog = {
      format,
      ...readMetadata(summary, (file) => (opened[file] as OpenedFile).header),
      ...(await readTensors(reader, summary)),
      files: shards.map((shard) => catalogFile(shard, opened, open)),
      ...(unverifiable && { unverifiable }),
      ...(q4kLayout && { q4kLayout }),
      close,
    };
    for (const file of opened) if (file?.dataStart !== undefined) file.source.accept(file.dataStart);
    return catalog;
  } catch (error) {
    close();
    throw error;
  } finally {
    reader.delete();
  }
}
