// Fills the cache with a model's tensors, and says how much of them it has.
import { Operation } from '../async/operation.js';
import type { CachedSource } from '../cache/source.js';
import { callback, record } from '../checks.js';
import { invalidArgument, TensorFerryError } from '../errors.js';
import type { ModelTensor, Span } from '../location.js';
import type { PlanConfig, TransferOptions } from '../options.js';
import { at, type Reads } from '../transfer/reads.js';
import { transferReads } from '../transfer/transfer.js';
import type { TensorReader } from './reader.js';

/** Which tensors to ask about. */
export interface CacheStatusOptions extends Pick<PlanConfig, 'filter'> {}

/** Which tensors to store. */
export interface PrefetchOptions extends CacheStatusOptions, TransferOptions {}

/** How much of some tensors is in the cache. They load offline once the two are equal. */
export interface CacheStatus {
  readonly storedBytes: number;
  /** Their bytes as the files hold them, with scales and other companions. */
  readonly totalBytes: number;
}

interface Piece extends Span {
  readonly tensor: string;
}

const PIECE_BYTES = 2 ** 21;

/** The chosen tensors' bytes, in pieces that are short enough to be read at once. */
function piecesOf(reader: TensorReader, filter: PlanConfig['filter']): Piece[] {
  const tensors = new Set<ModelTensor>(filter ? [] : reader.catalog.storedTensors.values());
  for (const tensor of filter ? reader.choose(filter) : []) {
    tensors.add(tensor);
    for (const { tensorId } of tensor.storage?.companions ?? []) tensors.add(reader.find(tensorId, true));
  }
  const pieces: Piece[] = [];
  for (const { name: tensor, spans, shardIndex, offset, size = 0 } of tensors) {
    for (const span of spans ?? [{ shardIndex, offset, size }]) {
      for (let done = 0; done < span.size; done += PIECE_BYTES) {
        pieces.push({
          ...span,
          tensor,
          offset: span.offset + done,
          size: Math.min(PIECE_BYTES, span.size - done),
        });
      }
    }
  }
  return pieces;
}

const total = (pieces: Piece[]) => pieces.reduce((sum, { size }) => sum + size, 0);

/** A step for each piece. */
function readsOf(pieces: Piece[]): Reads {
  return {
    firstSpan: Uint32Array.from({ length: pieces.length + 1 }, (_, step) => step),
    input: new Uint8Array(pieces.length),
    file: Uint32Array.from(pieces, ({ shardIndex }) => shardIndex),
    offset: Float64Array.from(pieces, ({ offset }) => offset),
    size: Uint32Array.from(pieces, ({ size }) => size),
    tensorOf: (step) => at(pieces, step).tensor,
  };
}

/** The cache's sources for the files that hold these pieces, by `shardIndex`. */
async function cachedSources(reader: TensorReader, pieces: Piece[]): Promise<Map<number, CachedSource>> {
  const { cache, origin } = reader.located;
  const sources = new Map<number, CachedSource>();
  const add = async (shardIndex: number) => {
    // With `sha256`, the model is one file, and the catalog has it in a wrapper.
    const own = [await reader.catalog.files[shardIndex]?.source(), origin.entry];
    const source = own.find((source) => cache?.owns(source)) as CachedSource | undefined;
    if (source) sources.set(shardIndex, source);
  };
  if (cache) await Promise.all([...new Set(pieces.map(({ shardIndex }) => shardIndex))].map(add));
  return sources;
}

/** How many bytes of a piece are stored at this moment, counting what other tabs have done. */
async function storedIn(sources: Map<number, CachedSource>): Promise<(piece: Piece) => number> {
  const copies = new Map([...sources].map(([shardIndex, source]) => [shardIndex, source.likelyCopy]));
  await Promise.all([...copies.values()].map((copy) => copy?.refresh()));
  return ({ shardIndex, offset, size }) => copies.get(shardIndex)?.stored.count(offset, offset + size) ?? 0;
}

/** @internal */
export function cacheStatus(reader: TensorReader, options?: CacheStatusOptions): Promise<CacheStatus> {
  const { filter } = record(options, 'options');
  return Operation.run([reader.closed], async () => {
    const pieces = piecesOf(reader, filter);
    const stored = await storedIn(await cachedSources(reader, pieces));
    return { storedBytes: pieces.reduce((sum, piece) => sum + stored(piece), 0), totalBytes: total(pieces) };
  });
}

const storageError = (why: string) => new TensorFerryError('STORAGE', `The model cannot be stored: ${why}.`);
const FREE_SOME = 'Free some with deleteCache(), or choose fewer tensors';

/** @internal */
export function prefetch(reader: TensorReader, options?: PrefetchOptions): Promise<void> {
  const { filter, signal, onProgress: listener } = record(options, 'options');
  const onProgress = callback(listener, 'onProgress');
  const { cache, wantsCache } = reader.located;
  return Operation.run([signal, reader.closed], async (operation) => {
    const pieces = piecesOf(reader, filter);
    if (wantsCache && !cache) throw storageError('there is no writable origin private file system here');
    const sources = await operation.until(cachedSources(reader, pieces));
    if (!cache || pieces.some(({ shardIndex }) => !sources.has(shardIndex))) {
      throw invalidArgument('`prefetch` needs a model that was opened from a URL with `cache: true`.');
    }
    await operation.until(Promise.all([...sources.values()].map((source) => source.choose())));
    await operation.until(cache.resume(operation.signal));

    const stored = await storedIn(sources);
    const missing = pieces.filter((piece) => stored(piece) < piece.size);
    const needed = missing.reduce((sum, piece) => sum + piece.size - stored(piece), 0);
    if (needed && !(await operation.until(cache.hasRoomFor(needed)))) {
      throw storageError(`it needs ${needed} more bytes, and the quota has less room. ${FREE_SOME}`);
    }

    const totalBytes = total(pieces);
    let loadedBytes = totalBytes - total(missing);
    const failure = () => storageError(`storage is full or failed (${cache.failure}). ${FREE_SOME}`);
    const report = (last: Piece | undefined) =>
      last && onProgress?.({ loadedBytes, totalBytes, tensor: last.tensor });
    if (!missing.length) report(pieces.at(-1));
    // The cache stores what passes through it, so nothing is left to do with the bytes.
    await transferReads(reader.files, readsOf(missing), operation, async ({ steps }) => {
      if (cache.failure) throw failure();
      const arrived = steps.map((step) => at(missing, step));
      loadedBytes += total(arrived);
      report(arrived.at(-1));
    });

    await operation.until(cache.settled());
    if (cache.failure) throw failure();
    const storedNow = await storedIn(sources);
    if (pieces.some((piece) => storedNow(piece) < piece.size)) {
      throw storageError('it was deleted or replaced while it was being downloaded');
    }
  });
}
