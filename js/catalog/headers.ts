// Fetches the files and bytes that the model reader asks for.
import type { ModelReader } from '../../wasm/prebuilt/tensorferry.js';
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import { isAbsent } from '../source/failures.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import { check, withSlots } from '../wasm.js';
import type { Pause } from './pause.js';

/** A browser has six connections to an HTTP/1 host; two more keep them busy. */
const CONCURRENT_FILES = 8;
/** Small tensors are a few bytes each, so their requests cost only round trips. */
const CONCURRENT_CONTENTS = 32;

export interface OpenedFile {
  source: ByteSource;
  /** The file's first bytes, as many as the reader wants kept, in pieces. */
  header: Uint8Array[];
  /** Absent unless the header is valid. */
  dataStart?: number | undefined;
}

export interface ReadFiles {
  /** By the reader's index; file 0 is the entry. */
  opened: OpenedFile[];
  /** What the source said of each file that it did not give, by name. */
  absences: Map<string | undefined, TensorFerryError>;
}

async function readHeader(
  reader: ModelReader,
  index: number,
  file: OpenedFile,
  slab: Slab,
  signal: AbortSignal,
  pause: Pause,
) {
  const { source } = file;
  let cursor: Cursor | undefined;
  let end = 0;
  let state = reader.fileState(index);
  try {
    while (state.length) {
      const { offset, length, atLeast } = state;
      if (!cursor || offset + atLeast > end) {
        cursor?.close();
        end = state.windowEnd;
        cursor = source.open(offset, end, signal);
      }
      const bytes = await cursor.read(slab, length, atLeast);
      check(withSlots([bytes], () => reader.supply(index, bytes.length, source.size ?? -1, source.seekable)));
      state = reader.fileState(index);
      if (state.keep > offset) {
        // The slab's memory can be taken over. Any other may be the caller's, who is free to change it later.
        const kept = bytes.subarray(0, state.keep - offset);
        file.header.push(kept.buffer === slab.buffer ? kept : new Uint8Array(kept));
        slab.buffer = new ArrayBuffer(0);
      }
      if (state.length) await pause();
    }
  } finally {
    cursor?.close();
  }
  for (; state.parsing; state = reader.fileState(index)) {
    await pause();
    check(reader.parseSome(index));
  }
  if (state.dataStart >= 0) file.dataStart = state.dataStart;
}

/** Runs `work` for each number below `count`, some at a time. Nothing is still running when this settles. */
async function inParallel(
  count: number,
  atOnce: number,
  { signal, fail }: Operation,
  work: (index: number, slab: Slab) => Promise<void>,
) {
  let next = 0;
  const worker = async () => {
    const slab = { buffer: new ArrayBuffer(0) };
    while (next < count && !signal.aborted) await work(next++, slab).catch(fail);
  };
  await Promise.all(Array.from({ length: Math.min(count, atOnce) }, worker));
  signal.throwIfAborted();
}

/** Runs the reader to its end. @internal */
export async function readHeaders(
  reader: ModelReader,
  open: (file: number, path: string) => Promise<ByteSource>,
  { opened, absences }: ReadFiles,
  operation: Operation,
  pause: Pause,
): Promise<void> {
  const { signal } = operation;

  async function readFile(wanted: number, slab: Slab) {
    const { file: index, path } = reader.wantedFile(wanted);
    try {
      const file: OpenedFile = { source: await open(index, path), header: [] };
      opened[index] = file;
      await readHeader(reader, index, file, slab, signal, pause);
      if (file.dataStart === undefined) await file.source.reject?.();
    } catch (error) {
      if (!(error instanceof TensorFerryError) || !['NOT_FOUND', 'HTTP'].includes(error.code)) throw error;
      const refused = error.code === 'HTTP';
      if (!reader.supplyNothing(index, refused, isAbsent(error) ? '' : error.message)) throw error;
      absences.set(error.file, error);
    }
  }

  async function readContent(wanted: number, slab: Slab) {
    const { file, offset, length } = reader.wantedContent(wanted);
    const cursor = (opened[file] as OpenedFile).source.open(offset, offset + length, signal);
    const bytes = await cursor.read(slab, length).finally(() => cursor.close());
    check(withSlots([bytes], () => reader.supplyContent(wanted, bytes.length)));
  }

  while (!reader.complete()) {
    const files = reader.wantedFileCount();
    const contents = reader.wantedContentCount();
    if (files) await inParallel(files, CONCURRENT_FILES, operation, readFile);
    if (contents) await inParallel(contents, CONCURRENT_CONTENTS, operation, readContent);
    await pause();
    check(reader.advance());
  }
}
