import { type Connection, discard, Setback } from './connection.js';
import type { HttpSettings } from './options.js';
import { isTransient } from './retry.js';
import { Scheduler } from './scheduler.js';

/** A target that is refused sooner than this has not expired: it was signed for one request. */
const FRESH_MILLISECONDS = 60_000;

interface Target {
  readonly url: URL;
  readonly foundAt: number;
  /** Whether a request that went straight to it has been answered. */
  reused: boolean;
}

/** Where a file's requests go: to its URL, or straight to where that last redirected. */
export class Address {
  #target: Target | undefined;

  constructor(
    readonly url: URL,
    readonly settings: HttpSettings,
  ) {}

  get scheduler(): Scheduler {
    return Scheduler.of(this.#target?.url ?? this.url);
  }

  /** Makes the next request start from the file's own URL. */
  forgetTarget(): void {
    this.#target = undefined;
  }

  /** A target's refusal, which CORS may turn into a failure, is never the answer: the URL is resolved again. */
  async fetch(connection: Connection, range: string | undefined): Promise<Response> {
    const { host } = this.settings;
    const target = this.#target;
    if (target && performance.now() >= (host.noReuseUntil ?? 0)) {
      const response = await connection
        .fetch(target.url, this.#headers(target.url, range))
        .catch(() => undefined);
      if (connection.signal.aborted) throw new Setback();
      if (response && (response.ok || response.status === 416 || isTransient(response.status))) {
        target.reused ||= response.ok;
        return response;
      }
      if (response) discard(response);
      if (this.#target === target) this.forgetTarget();
      const now = performance.now();
      if (!target.reused && now < target.foundAt + FRESH_MILLISECONDS)
        host.noReuseUntil = now + FRESH_MILLISECONDS;
    }
    const response = await connection.fetch(this.url, this.#headers(this.url, range));
    if (response.redirected && response.ok) this.#remember(new URL(response.url));
    return response;
  }

  #remember(url: URL): void {
    if (url.origin === this.url.origin || !this.settings.fetchMayAuthorize)
      this.#target = { url, foundAt: performance.now(), reused: false };
  }

  /** The caller's headers are for the origin that the caller named. */
  #headers(url: URL, range: string | undefined): Record<string, string> {
    const own = url.origin === this.url.origin ? Object.fromEntries(this.settings.headers) : {};
    return range ? { ...own, range } : own;
  }
}
