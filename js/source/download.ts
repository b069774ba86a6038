import { until } from '../async/abort.js';
import { TensorFerryError } from '../errors.js';
import { Connection, Setback } from './connection.js';
import type { RemoteFile, Reply } from './remote-file.js';
import { Retries } from './retry.js';
import { SHORT_BYTES } from './scheduler.js';
import type { Slab } from './source.js';
import { hasValidator, type Samples } from './version.js';

const FIRST_SHORT_SPAN = 1 << 16;
const MIN_SPAN = 64;
/** After a long read that took less than this, the next one need not show progress to be told from a stall. */
const FAST_READ_MILLISECONDS = 50;
const LONG_READ_BYTES = 1 << 18;

/** One request, and what has come of it. */
interface Attempt {
  readonly connection: Connection;
  /** The first byte that was needed. */
  readonly start: number;
  readonly answer: Promise<Reply | undefined>;
  reply?: Reply | undefined;
  /** Whether its bytes are known to be of the same file as those before. */
  confirmed?: boolean;
}

/** A forward pass over a remote file, which takes as many requests as it needs. */
export class Download {
  #attempt: Attempt | undefined;
  readonly #closing = new AbortController();
  /** The most to ask for at once. A browser discards what it had buffered of a reply that is not read to its end. */
  #span = Infinity;
  /** Where the last reply ended cleanly. */
  #lastEnd: number | undefined;

  /** One that `checksSamples` reads a sample again, and so needs no check of its own. */
  constructor(
    readonly file: RemoteFile,
    readonly samples: Samples,
    public position: number,
    public end: number,
    readonly checksSamples = false,
  ) {}

  /** Whether it has a request under way. */
  get connected(): boolean {
    return !!this.#attempt && !this.#attempt.connection.signal.aborted;
  }

  /** Sends the first request ahead of the first read. */
  begin(): void {
    const { answer, connection } = this.#connect(false);
    answer.then(() => connection.rest(), connection.hangUp);
  }

  /** Hangs up if a new request gets a reply that starts at `start`, which saves skipping there. */
  async tryToJump(start: number): Promise<boolean> {
    const old = this.#attempt;
    this.position = start;
    const attempt = this.#connect(false);
    const reply = await attempt.answer.catch(() => undefined);
    const jumped = this.#closing.signal.aborted || (!!reply && !reply.whole);
    (jumped ? old : attempt)?.connection.hangUp();
    if (!jumped) this.#attempt = old;
    return jumped;
  }

  /** As `Cursor.read`, from `start`, into the front of the slab. */
  async read(slab: Slab, start: number, length: number, atLeast: number): Promise<Uint8Array> {
    const { facts, url, settings } = this.file;
    const left = () => (facts.size ?? Infinity) - start;
    const retries = new Retries(url, settings);
    let direct = true;
    if (this.#attempt?.reply && !this.connected) {
      // The scheduler took the connection from a reader that had paused, which may well pause again.
      if (facts.seekable) this.#span = SHORT_BYTES / 2;
      this.#hangUp();
    }
    for (this.position = start; this.position - start < Math.min(atLeast, left()); ) {
      this.#closing.signal.throwIfAborted();
      const attempt = this.#attempt ?? this.#connect(retries.count > 0 || !settings.retries);
      let response: Response | undefined;
      try {
        attempt.reply ??= await attempt.answer;
        attempt.connection.listen();
        if (!attempt.reply) break;
        attempt.reply.body.direct = direct;
        if (await this.#fill(attempt, slab, start, Math.min(length, left()), Math.min(atLeast, left())))
          break;
        this.#ended(attempt.reply);
      } catch (error) {
        if (error instanceof Setback) response = error.response;
        else if (attempt.reply && !(error instanceof TensorFerryError)) {
          // A failed BYOB read takes the slab along, so this read starts again and is copied from now on.
          if (!slab.buffer.byteLength) this.position = start;
          direct = false;
          if (!progressed(attempt))
            this.#span = Math.max(Math.min(this.#span / 4, FIRST_SHORT_SPAN), MIN_SPAN);
        } else {
          this.close();
          throw error;
        }
      }
      this.#hangUp();
      if (progressed(attempt) && this.position > start)
        await this.#confirm(start, new Uint8Array(slab.buffer, 0, this.position - start), attempt);
      if (progressed(attempt) || this.position - start >= left()) retries.count = 0;
      else await this.#backOff(retries, response);
    }
    const attempt = this.#attempt;
    this.#rest();
    // An empty result must not touch the slab, which a failed read may have detached.
    if (this.position === start) return new Uint8Array();
    const bytes = new Uint8Array(slab.buffer, 0, this.position - start);
    if (attempt) await this.#confirm(start, bytes, attempt);
    return bytes;
  }

  close(): void {
    this.#closing.abort();
    this.#hangUp();
  }

  #connect(repeated: boolean): Attempt {
    const { file, position } = this;
    const { size = Infinity, seekable } = file.facts;
    const end = Math.min(seekable || position ? this.end : Infinity, position + this.#span, size);
    // Asking for the last byte again finds the end of the file without a 416, which often lacks CORS headers.
    const overlap = size === Infinity && position && position === this.#lastEnd ? 1 : 0;
    const connection = new Connection(file.address.scheduler, file.settings, end - position);
    const answer = file.request(connection, position - overlap, end, repeated);
    this.#attempt = { connection, start: position, answer };
    return this.#attempt;
  }

  /** Reads on towards `start + length`, and says whether `atLeast` was reached before the reply ended. */
  async #fill(
    attempt: Attempt,
    slab: Slab,
    start: number,
    length: number,
    atLeast: number,
  ): Promise<boolean> {
    const { body } = attempt.reply as Reply;
    body.onBytes = (offset, bytes) => {
      attempt.connection.received(bytes.length);
      this.samples.compare(offset, bytes);
    };
    const since = performance.now();
    try {
      // Skipping would overwrite what the slab holds already, so a resumed read skips into another.
      const skipped =
        this.position === start || (await body.fill({ buffer: new ArrayBuffer(0) }, this.position, 0, 0));
      return skipped && (await body.fill(slab, start, length, atLeast));
    } finally {
      this.position = Math.max(this.position, body.position);
      body.patient = atLeast >= LONG_READ_BYTES && performance.now() - since < FAST_READ_MILLISECONDS;
    }
  }

  /** Frees the connection as soon as its reply is used up. */
  #rest(): void {
    const { connection, reply } = this.#attempt ?? {};
    if (!reply?.whole && this.position >= this.end) this.#hangUp();
    else connection?.rest();
  }

  /** Makes sure of bytes that are about to be delivered, where no validator has. */
  async #confirm(start: number, bytes: Uint8Array, attempt: Attempt): Promise<void> {
    const { version = {}, accepted, seekable } = this.file.facts;
    if (this.checksSamples || hasValidator(version)) return;
    // Without ranges, a new reply passes the samples anyway.
    if (accepted && seekable && !attempt.confirmed)
      await until(this.#closing.signal, this.samples.confirm(start, bytes));
    attempt.confirmed = true;
    this.samples.keep(start, bytes, accepted);
  }

  /** A clean end may be a cut or a capped range. It is the file's end if the length agrees, or if it recurs. */
  #ended({ body: { position }, from, whole, length }: Reply): void {
    this.#span *= 4;
    if (whole && position === length) this.file.learnSize(position);
    if (position === from) return;
    if (position === this.#lastEnd) this.file.facts.size ??= position;
    this.#lastEnd = position;
  }

  #hangUp(): void {
    this.#attempt?.connection.hangUp();
    this.#attempt = undefined;
  }

  async #backOff(retries: Retries, response: Response | undefined): Promise<void> {
    const { signal } = this.#closing;
    const { address, facts, name } = this.file;
    signal.throwIfAborted();
    // A target that fails once is worth keeping: each resolve counts against the host's rate limit.
    if (retries.count) address.forgetTarget();
    if (await retries.wait(response, !!facts.reply, signal)) return;
    if (facts.version || !response?.ok) throw retries.error(response, this.position);
    const message = `The server sent a web page or a message in place of ${name || 'the file'}. Check that it is there.`;
    throw new TensorFerryError('NOT_A_MODEL', message, { file: name });
  }
}

function progressed({ reply, start }: Attempt): boolean {
  return !!reply && reply.body.position > start;
}
