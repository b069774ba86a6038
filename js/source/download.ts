import { TensorFerryError } from '../errors.js';
import type { Body } from './body.js';
import type { Flow } from './flow.js';
import type { HttpSource } from './http.js';
import type { Slab } from './source.js';

const FIRST_DELAY = 200;
const MAX_DELAY = 8000;
const MAX_RETRY_AFTER = 60_000;
/** A server that has never answered is more often misspelt or closed to this origin than briefly down. */
const RETRIES_WHEN_UNREACHED = 3;
const FIRST_SHORT_SPAN = 1 << 16;
const MIN_SPAN = 64;
/**
 * Chromium takes in a reply as fast as it comes, however slowly it is read, unless the server marks it
 * `no-store`. Only the length of a request bounds that memory: this much for one alone, a quarter for others.
 */
const BUFFERED_BYTES = 24 * 2 ** 20;

/** The downloads whose replies may be filling memory. */
const buffering = new Set<Download>();

export interface Reply {
  body: Body;
  /** The file offset of the body's first byte. */
  from: number;
  /** The `Content-Length`, compressed or not, of a reply that holds the whole file; otherwise NaN. */
  wholeLength: number;
}

/** A failed attempt that is worth repeating, with the reply if there was one. */
export class Setback {
  constructor(readonly response?: Response) {}
}

/** A pass over a remote range that takes as many requests as it needs. */
export class Download implements Flow {
  #reply: Reply | undefined;
  #abort = new AbortController();
  #closed = false;
  #requestedAt = 0;
  /** The most to ask for at once. A browser discards what it had buffered of a reply that breaks off. */
  #span = Infinity;
  /** Where the last reply ended cleanly. */
  #lastEnd: number | undefined;

  constructor(
    readonly source: HttpSource,
    public position: number,
    readonly end: number,
  ) {}

  async read(slab: Slab, start: number, length: number, atLeast: number): Promise<Uint8Array> {
    const { source } = this;
    const left = () => (source.size ?? Infinity) - start;
    let direct = true;
    let failures = 0;
    for (this.position = start; this.position - start < Math.min(atLeast, left()); ) {
      let setback: Setback | undefined;
      try {
        this.#reply ??= await this.#request(failures > 0 || !source.settings.retries);
        if (!this.#reply) break;
        const { body } = this.#reply;
        body.direct = direct;
        // Skipping would overwrite what the slab holds already, so a resumed window skips into another.
        const filled =
          (this.position === start ||
            (await body.fill({ buffer: new ArrayBuffer(0) }, this.position, 0, 0))) &&
          (await body.fill(slab, start, Math.min(length, left()), Math.min(atLeast, left())));
        this.position = Math.max(this.position, body.position);
        if (filled) break;
        this.#ended(this.#reply);
      } catch (error) {
        if (error instanceof Setback) setback = error;
        else if (this.#reply && !(error instanceof TensorFerryError)) {
          // A failed BYOB read takes the slab along, so this window starts again and is copied from now on.
          this.position = slab.buffer.byteLength ? Math.max(this.position, this.#reply.body.position) : start;
          direct = false;
          if (!this.#progressed) this.#span = Math.max(Math.min(this.#span / 4, FIRST_SHORT_SPAN), MIN_SPAN);
        } else {
          this.close();
          throw error;
        }
      }
      const progressed = this.#progressed || this.position - start >= left();
      this.#hangUp();
      if (progressed) failures = 0;
      else await this.#backOff(failures++, setback?.response);
    }
    // An empty result must not touch the slab, which a failed read may have detached.
    return this.position > start ? new Uint8Array(slab.buffer, 0, this.position - start) : new Uint8Array();
  }

  get #progressed(): boolean {
    return (this.#reply?.body.position ?? 0) > this.#requestedAt;
  }

  close(): void {
    this.#closed = true;
    this.#hangUp();
  }

  #request(repeated: boolean): Promise<Reply | undefined> {
    const { position, source } = this;
    const bounded = source.accepted && source.seekable && !source.noStore;
    if (bounded) buffering.add(this);
    const end = Math.min(
      bounded ? position + BUFFERED_BYTES / (buffering.size > 1 ? 4 : 1) : Infinity,
      source.seekable ? this.end : Infinity,
      position + this.#span,
      source.size ?? Infinity,
    );
    this.#requestedAt = position;
    // Asking for the last byte again finds the end of the file without a 416, which often lacks CORS headers.
    const overlap = source.size === undefined && position && position === this.#lastEnd ? 1 : 0;
    return source.request(position - overlap, end, this.#abort, repeated);
  }

  /** A clean end may be a cut or a capped range. It is the file's end if the length agrees, or if it recurs. */
  #ended({ body: { position }, from, wholeLength }: Reply): void {
    this.#span *= 4;
    if (position === wholeLength) this.source.learnSize(position);
    if (position === from) return;
    if (position === this.#lastEnd) this.source.size ??= position;
    this.#lastEnd = position;
  }

  #hangUp(): void {
    buffering.delete(this);
    this.#reply?.body.close();
    this.#reply = undefined;
    this.#abort.abort();
    if (!this.#closed) this.#abort = new AbortController();
  }

  async #backOff(failures: number, response: Response | undefined): Promise<void> {
    const { signal } = this.#abort;
    signal.throwIfAborted();
    const { name: file, settings, answered } = this.source;
    if (failures >= Math.min(settings.retries, answered || response ? Infinity : RETRIES_WHEN_UNREACHED)) {
      const status = response?.status;
      const why = status
        ? `the server keeps answering HTTP ${status} without the file's bytes. Try again later.`
        : 'the connection keeps failing. Check the network, and that the server allows this origin (CORS).';
      const message = `Could not fetch ${file || 'the file'}: ${why}`;
      throw new TensorFerryError('NETWORK', message, { file, status, offset: this.position });
    }
    const retryAfter = response?.headers.get('retry-after') ?? '0';
    const asked = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    // A connection that broke is worth one immediate attempt.
    const delay = failures || response ? Math.min(FIRST_DELAY * 2 ** (failures - 1), MAX_DELAY) : 0;
    await new Promise((resolve, reject) => {
      const timer = setTimeout(resolve, Math.max(delay, Math.min(asked || 0, MAX_RETRY_AFTER)));
      signal.addEventListener('abort', () => reject(clearTimeout(timer)));
    });
  }
}
