// Fetches the files and bytes that the model reader asks for.
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import { check, parse, withSlots } from '../wasm.js';
import type { Job, ModelReader, Progress } from './reader.js';

/** A browser has six connections to an HTTP/1 host, and Node warns of more than ten listeners on one signal. */
const CONCURRENT_FILES = 8;

export interface OpenedFile {
  source: ByteSource;
  /** The file's first bytes, as many as the reader wants kept, in pieces. */
  header: Uint8Array[];
  /** Absent unless the header is valid. */
  dataStart?: number | undefined;
}

async function readFile(
  reader: ModelReader,
  index: number,
  file: OpenedFile,
  slab: Slab,
  signal: AbortSignal,
) {
  const { source } = file;
  let cursor: Cursor | undefined;
  let position = 0;
  let end = 0;
  let progress = parse<Progress>(reader.progress(index));
  try {
    while (progress.read) {
      const { offset, length, atLeast, windowEnd = Infinity } = progress.read;
      if (!cursor || offset !== position || offset + atLeast > end) {
        cursor?.close();
        end = windowEnd;
        cursor = source.open(offset, end, signal);
      }
      const bytes = await cursor.read(slab, length, atLeast);
      position = offset + bytes.length;
      check(withSlots([bytes], () => reader.supply(index, bytes.length, source.size ?? -1, source.seekable)));
      progress = parse(reader.progress(index));
      if (progress.keep > offset) {
        // The slab's memory can be taken over. Any other may be the caller's, who is free to change it later.
        const kept = bytes.subarray(0, progress.keep - offset);
        file.header.push(kept.buffer === slab.buffer ? kept : new Uint8Array(kept));
        slab.buffer = new ArrayBuffer(0);
      }
    }
  } finally {
    cursor?.close();
  }
  file.dataStart = progress.dataStart;
}

/** Object stores answer 403 for a file that is not there, and for any but the one that a URL was signed for. */
function meansAbsent(error: unknown): boolean {
  return error instanceof TensorFerryError && (error.code === 'NOT_FOUND' || error.code === 'HTTP');
}

/** Runs the reader to its end, and gives the files by their index. Nothing is still running when this settles. */
export async function readHeaders(
  reader: ModelReader,
  open: (job: Job) => Promise<ByteSource>,
  { signal, fail }: Operation,
): Promise<OpenedFile[]> {
  const files: OpenedFile[] = [];

  async function work(jobs: IterableIterator<Job>) {
    const slab = { buffer: new ArrayBuffer(0) };
    for (const job of jobs) {
      try {
        signal.throwIfAborted();
        const file = files[job.file] ?? { source: await open(job), header: [] };
        files[job.file] = file;
        await readFile(reader, job.file, file, slab, signal);
        if (job.optional && file.dataStart === undefined) await file.source.reject?.();
      } catch (error) {
        if (!job.optional || !meansAbsent(error)) return fail(error);
        reader.markAbsent(job.file);
      }
    }
  }

  for (let jobs = parse<Job[]>(reader.round()); jobs.length; jobs = parse(reader.round())) {
    const queue = jobs.values();
    await Promise.all(jobs.slice(0, CONCURRENT_FILES).map(() => work(queue)));
    signal.throwIfAborted();
    check(reader.advance());
  }
  return files;
}
