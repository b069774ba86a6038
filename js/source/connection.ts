import { MAX_TIMER, onAbort, until } from '../async/abort.js';
import type { HttpSettings } from './options.js';
import { type Scheduled, type Scheduler, SHORT_BYTES } from './scheduler.js';

/** A failed attempt that is worth repeating, with the reply if there was one. */
export class Setback {
  constructor(readonly response?: Response) {}
}

export function discard(response: Response): void {
  response.body?.cancel().catch(() => {});
}

/** The place of one attempt among an origin's requests, from asking for it until hanging up. */
export class Connection implements Scheduled {
  idleSince: number | undefined;
  resumable = true;
  readonly #abort = new AbortController();
  /** Aborts on hanging up, for whatever reason. */
  readonly signal = this.#abort.signal;
  readonly #granted: Promise<void>;
  #clockRuns = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    readonly scheduler: Scheduler,
    readonly settings: HttpSettings,
    public left: number,
  ) {
    this.#granted = new Promise((grant) => scheduler.add(this, grant));
  }

  /** Any failure is a bare `Setback`: what `fetch` throws can quote the URL, and so a secret. */
  async fetch(url: URL, headers: Record<string, string>, init?: RequestInit): Promise<Response> {
    const { signal } = this;
    const { fetch } = this.settings;
    try {
      await until(signal, this.#granted);
      signal.throwIfAborted();
      const sentAt = performance.now();
      this.#restartTimer();
      // A custom `fetch` may ignore the signal.
      const reply = fetch(url.href, { headers, signal, cache: 'no-store', ...init }).then((response) => {
        onAbort(signal, () => discard(response));
        return response;
      });
      const response = await until(signal, reply);
      if (response.redirected) this.scheduler.adopt(new URL(response.url));
      this.scheduler.answered(this, performance.now() - sentAt);
      this.startClock();
      return response;
    } catch {
      throw new Setback();
    }
  }

  startClock(): void {
    this.#clockRuns = true;
    this.#restartTimer();
  }

  /** Says that somebody waits for the reply's bytes. Only then can the server be too silent. */
  listen(): void {
    this.idleSince = undefined;
    this.#restartTimer();
  }

  /** Says that nobody does. */
  rest(): void {
    this.idleSince = performance.now();
    this.#restartTimer();
  }

  received(count: number): void {
    const wasLong = this.left > SHORT_BYTES;
    this.left = Math.max(this.left - count, 0);
    this.#restartTimer();
    if (wasLong && this.left <= SHORT_BYTES) this.scheduler.review();
  }

  hangUp = (): void => {
    if (this.signal.aborted) return;
    clearTimeout(this.#timer);
    this.#abort.abort();
    this.scheduler.release(this);
  };

  #restartTimer(): void {
    const { stallTimeout } = this.settings;
    clearTimeout(this.#timer);
    if (this.#clockRuns && this.idleSince === undefined && !this.signal.aborted && stallTimeout <= MAX_TIMER)
      this.#timer = setTimeout(this.hangUp, stallTimeout);
  }
}

/** Runs `work` on a connection of its own, for a reply that is short or is not read. */
export async function withConnection<T>(
  scheduler: Scheduler,
  settings: HttpSettings,
  signal: AbortSignal,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  const connection = new Connection(scheduler, settings, 0);
  const stopListening = onAbort(signal, connection.hangUp);
  try {
    return await work(connection);
  } finally {
    stopListening();
    connection.hangUp();
    signal.throwIfAborted();
  }
}
