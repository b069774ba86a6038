import type { Scheduler } from './scheduler.js';

/** Reusable memory that a cursor may read into. A BYOB read transfers it, so cursors replace `buffer` freely. */
export interface Slab {
  buffer: ArrayBuffer;
  /**
   * Present if the reader calls it once it is done with each read's bytes, before it uses the slab again. A cache
   * replaces it, to take the buffer then and save a copy.
   */
  afterUse?: () => void;
}

/** One forward pass over a byte range. Calls do not overlap. */
export interface Cursor {
  /**
   * The next bytes: at most `length`, and at least `atLeast` (by default `length`) unless the range or the
   * file ends first. The result is a view of `slab` or of the source's own memory, valid until the next
   * read on this cursor or with this slab. The cursor grows a slab that is too small.
   */
  read(slab: Slab, length: number, atLeast?: number): Promise<Uint8Array>;
  /** Ends the pass and its request. Never throws; may be called twice. */
  close(): void;
}

/** One file's bytes. It knows nothing about formats. */
export interface ByteSource {
  /** The file's name without folder or query string; empty when it has none. */
  readonly name: string;
  /** The length in bytes, once it is known for certain. */
  readonly size: number | undefined;
  /**
   * False when bytes come only in one forward pass (a bare stream, a server that ignores `Range`). Callers
   * then keep one cursor open at a time and move forwards. Settled by the first read.
   */
  readonly seekable: boolean;
  /** True when a cursor costs a round trip, so that reading through a gap beats opening another. */
  readonly remote: boolean;
  /** The scheduler of the origin that serves a remote file. */
  readonly scheduler?: Scheduler | undefined;
  /** How many cursors at once read a local or stored file fastest. Default 3. */
  readonly lanes?: number | undefined;
  /** For a source that reads into no slab: the length of read that suits it. */
  readonly readBytes?: number | undefined;
  /** Whether a remote file's `[start, end)` can be read without the network. */
  isStored?(start: number, end: number): boolean;
  /** Sends the request for the file's first bytes now. The first cursor at offset 0 takes it over. */
  begin?(): void;
  /** Gives the length that the model states for the file, by which an error page is told from it. */
  expectSize?(size: number): void;
  /**
   * Starts a pass over `[start, end)`; `end` may lie past the end of the file or be `Infinity`. Nothing is
   * requested before the first read. After `signal` aborts, reads reject at once with its reason.
   */
  open(start: number, end: number, signal: AbortSignal): Cursor;
  /**
   * Says that the header was valid and that nothing before `dataStart` is needed again. Until this call a
   * forward-only source keeps what it has read, so that it can be read again, and a cache stores nothing.
   */
  accept(dataStart: number): void;
  /**
   * Says that the content is wrong, by its hash or its length, so that a cache forgets it. In place of `accept`,
   * it says that an optional file is not there, whatever the server sent.
   */
  reject?(): Promise<void>;
  /** Resolves once everything read so far has been stored, where a cache is storing it. Never rejects. */
  settled?(): Promise<void>;
  /** Releases requests and handles. Never throws; may be called twice. */
  close(): void;
}

/** What the caller passed to `openModel`: the file to start from, and the way to the files beside it. */
export interface Origin {
  /** Names of the files on offer, when the caller gave several or a folder. Otherwise empty. */
  readonly listing: readonly string[];
  /** The lengths of those files, where the listing tells them. */
  readonly sizes?: ReadonlyMap<string, number | undefined>;
  /** The one file that the caller named; absent when there is a listing to choose from. */
  readonly entry?: ByteSource;
  /**
   * A file of the same model. `path` comes from inside a file and is untrusted: it is plain text with `/`
   * between folders, never URL syntax. One that would leave the model's folder is `MALFORMED`. A file that
   * is not there is `NOT_FOUND`, here or on the first read.
   */
  sibling(path: string): Promise<ByteSource>;
}
