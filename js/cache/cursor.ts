import { reserve } from '../source/body.js';
import type { ByteSource, Cursor, Slab } from '../source/source.js';
import type { Copy } from './copy.js';
import { RangeSet } from './ranges.js';

/** Fetching a stored run of less than this again costs less than the request that would skip it. */
const SHORT_RUN_BYTES = 1 << 20;
/** Writers pad a tensor to at most this, and most to far less. */
export const PADDING_BYTES = 1 << 16;
const USUAL_PADDING_BYTES = 1 << 12;
const NOTHING = new RangeSet();

/** What a cursor works on. */
export interface CachedFile {
  readonly copy: Copy | undefined;
  readonly http: ByteSource;
  /** Whether what is fetched now is stored. */
  readonly storing: boolean;
  /** Resolves once `http` may be read. */
  goOnline(): Promise<void>;
  /** Takes bytes that were fetched, perhaps into `slab`. */
  keep(start: number, bytes: Uint8Array, slab?: Slab): Promise<void>;
}

/** An open request, which stands at the cursor's position. */
interface Request {
  cursor: Cursor;
  end: number;
}

/** A pass that reads what is stored, and fetches the rest much as it would be fetched without a cache. */
export class CachedCursor {
  #remote: Request | undefined;
  readonly #spare: Slab = { buffer: new ArrayBuffer(0) };

  constructor(
    readonly file: CachedFile,
    public position: number,
    readonly end: number,
    readonly signal: AbortSignal,
  ) {}

  get #stored(): RangeSet {
    return this.file.copy?.stored ?? NOTHING;
  }

  get #size(): number {
    return this.file.http.size ?? Infinity;
  }

  /** As `Cursor.read`. */
  async read(slab: Slab, length: number, atLeast = length): Promise<Uint8Array> {
    // What was read into the slab before is done with, and must not be overwritten before it is stored.
    slab.afterUse?.();
    const start = this.position;
    const limit = () => Math.min(start + length, this.end, this.#size);
    const needed = () => Math.min(start + Math.max(atLeast, 1), limit());
    let bytes: Uint8Array | undefined;
    while (this.position < needed()) {
      const filled = this.position - start;
      const storedEnd = Math.min(this.#stored.firstMissing(this.position), limit());
      if (!this.#remote && storedEnd > this.position) {
        reserve(slab, limit() - start);
        const copy = this.file.copy as Copy;
        this.position += await copy.read(this.position, storedEnd - this.position, slab, filled, this.signal);
      } else if (!this.#remote) {
        await this.#request();
      } else if (!filled && needed() <= this.#remote.end) {
        bytes = await this.#fetch(slab, limit(), needed());
        break;
      } else {
        const piece = await this.#fetch(this.#spare, limit(), needed());
        if (!piece.length) break;
        if (!filled) reserve(slab, limit() - start);
        new Uint8Array(slab.buffer).set(piece, filled);
      }
    }
    if (this.#remote && this.position >= this.end) bytes = await this.#takePadding(slab, bytes);
    return (
      bytes ??
      (this.position > start ? new Uint8Array(slab.buffer, 0, this.position - start) : new Uint8Array())
    );
  }

  close(): void {
    this.#remote?.cursor.close();
    this.#remote = undefined;
  }

  /** Opens a request at `position`, unless it turns out that another tab has stored that byte. */
  async #request(): Promise<void> {
    const { file, position } = this;
    await file.copy?.refreshIfIdle();
    if (this.#stored.firstMissing(position) > position) return;
    await file.goOnline();
    this.signal.throwIfAborted();
    const [from, to] = file.storing ? this.#withPadding() : [position, this.end];
    const start = [...this.#stored.holes(from, position + 1)].at(-1)?.[0] ?? position;
    let end = position + 1;
    for (const [first, last] of this.#stored.holes(position, to)) {
      if (first - end >= SHORT_RUN_BYTES || first >= this.end) break;
      end = last;
    }
    const cursor = file.http.open(start, end, this.signal);
    this.#remote = { cursor, end };
    if (start < position) await file.keep(start, await cursor.read(this.#spare, position - start));
  }

  /**
   * The rest of the range, and a little around it. Nobody asks for the padding between tensors, but a file is
   * complete only with it.
   */
  #withPadding(): [start: number, end: number] {
    const { position, end, file } = this;
    const slack = Math.min(Math.floor((end - position) / 16), PADDING_BYTES);
    const { size, seekable } = file.http;
    // A reply that cannot go back stands where the stored bytes end.
    const back = seekable ? slack : PADDING_BYTES;
    const start = Math.max(position - back, 0);
    const mayGoBack = seekable || !start || this.#stored.count(start, position) > 0;
    const aligned = Math.ceil(end / USUAL_PADDING_BYTES) * USUAL_PADDING_BYTES;
    // Where the server hides the size, only asking for more than there is shows the end.
    const padded = size === undefined ? aligned + 1 : size <= end + slack ? Math.max(size, end) : aligned;
    return [mayGoBack ? start : position, padded];
  }

  /** Reads on in the open request: up to offset `limit`, and at least up to `needed` if it goes that far. */
  async #fetch(slab: Slab, limit: number, needed: number): Promise<Uint8Array> {
    const { position } = this;
    const remote = this.#remote as Request;
    const length = Math.min(limit, remote.end) - position;
    const bytes = await remote.cursor.read(slab, length, Math.min(needed - position, length));
    this.position += bytes.length;
    if (this.position >= remote.end) this.close();
    await this.file.keep(position, bytes, slab);
    return bytes;
  }

  /** Stores what the open request has beyond the range, and gives `bytes` in a form that outlasts that read. */
  async #takePadding(slab: Slab, bytes: Uint8Array | undefined): Promise<Uint8Array | undefined> {
    const lasting = !bytes || bytes.buffer === slab.buffer ? bytes : bytes.slice();
    const { position } = this;
    const { cursor, end } = this.#remote as Request;
    try {
      await this.file.keep(position, await cursor.read(this.#spare, end - position));
    } catch {
      // The caller has its bytes, and the file merely stays incomplete.
    }
    this.close();
    return lasting;
  }
}
