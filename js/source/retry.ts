// Decides whether a failed request is repeated, and when.
import { MAX_TIMER, sleep } from '../async/abort.js';
import { TensorFerryError } from '../errors.js';
import { type Connection, withConnection } from './connection.js';
import { unreadable } from './failures.js';
import type { HttpSettings } from './options.js';
import { Scheduler } from './scheduler.js';
import { fileName } from './url.js';

const FIRST_DELAY = 100;
const MAX_DELAY = 8000;
/** For a server that asks for a longer wait than the caller allows. */
const POLL_DELAY = 60_000;
/** A file that has never been delivered is more often misspelt or closed to this origin than briefly down. */
const RETRIES_WHEN_UNREACHED = 3;
const RETRIES_WHEN_ONLY_ERRORS = 6;
const WARN_AFTER = 3000;
const WARN_EVERY = 60_000;

/** Whether a status says that the server is down or busy for now. */
export function isTransient(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** The milliseconds that a reply asks us to wait, or 0. */
function askedDelay({ headers, status }: Response): number {
  const retryAfter = headers.get('retry-after');
  if (retryAfter) {
    const delay = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    if (delay > 0) return delay;
  }
  // `RateLimit: "resolvers";r=0;t=55` has an item for each quota: `r` requests are left for `t` seconds.
  const spent = (headers.get('ratelimit') ?? '')
    .split(',')
    .filter((item) => /;\s*r=0\b/.test(item) || (status === 429 && !/;\s*r=/.test(item)));
  return 1000 * Math.max(0, ...spent.map((item) => Number(/\b(?:t|reset)=(\d+)/.exec(item)?.[1] ?? 0)));
}

/** The failures in a row of one request. */
export class Retries {
  count = 0;
  #since = 0;
  #seemedRefused = false;

  constructor(
    readonly url: URL,
    readonly settings: HttpSettings,
  ) {}

  /**
   * Waits until the next attempt is due, or resolves to false if there is to be none. `delivered` says that
   * this file has been served before.
   */
  async wait(response: Response | undefined, delivered: boolean, signal: AbortSignal): Promise<boolean> {
    const { retries, retryTimeout } = this.settings;
    const earlier = this.count++;
    if (!earlier) this.#since = performance.now();
    if (earlier >= retries || (!delivered && (await this.#isHopeless(earlier, response, signal))))
      return false;
    const waited = earlier && performance.now() - this.#since;
    if (waited >= retryTimeout) return false;
    // A connection that broke is worth one immediate attempt.
    const backOff = earlier || response ? Math.min(FIRST_DELAY * 2 ** earlier, MAX_DELAY) : 0;
    const asked = response ? askedDelay(response) : 0;
    const wanted = asked > retryTimeout ? POLL_DELAY : Math.max(backOff, asked);
    const delay = Math.min(wanted, retryTimeout - waited, MAX_TIMER);
    if (delay) {
      this.#tell(response?.status, delay, waited);
      await sleep(delay, signal);
    }
    return true;
  }

  /** The error for giving up. */
  error(response: Response | undefined, offset?: number): TensorFerryError {
    const file = fileName(this.url);
    const status = response?.status;
    if (this.#seemedRefused && !response)
      return unreadable(
        file,
        'The server answers without allowing this origin (CORS), as many do for a 404.',
      );
    const why = status
      ? `the server keeps answering HTTP ${status} without the file's bytes. Try again later.`
      : 'the connection keeps failing. Check the network, and that the server allows this origin (CORS).';
    return new TensorFerryError('NETWORK', `Could not fetch ${file || 'the file'}: ${why}`, {
      file,
      status,
      offset,
    });
  }

  /** Tells a wrong URL, which must fail quickly, from an outage. */
  async #isHopeless(earlier: number, response: Response | undefined, signal: AbortSignal): Promise<boolean> {
    const { knownUrl } = this.settings.host;
    if (response && isTransient(response.status)) {
      const busy = response.status === 429 || askedDelay(response) > 0;
      this.#seemedRefused = false;
      return !knownUrl && !busy && earlier >= RETRIES_WHEN_ONLY_ERRORS;
    }
    if (!knownUrl) return earlier >= RETRIES_WHEN_UNREACHED;
    if (earlier < RETRIES_WHEN_UNREACHED - 1) return false;
    // A missing file can come as a web page, or as a 404 that CORS hides. It is that if the server does answer
    // for it, and delivers another file meanwhile. The attempt after that check rules out an outage just ended.
    if (this.#seemedRefused) return true;
    this.#seemedRefused =
      (!!response || (await this.#probe(this.url, signal, answers))) &&
      (await this.#probe(knownUrl, signal, delivers));
    return false;
  }

  #probe(url: URL, signal: AbortSignal, ask: typeof answers): Promise<boolean> {
    return withConnection(Scheduler.of(url), this.settings, signal, (connection) =>
      ask(url, connection).catch(() => false),
    );
  }

  #tell(status: number | undefined, delay: number, waited: number): void {
    const { onRetry, onWarning, host, retryTimeout } = this.settings;
    const file = fileName(this.url);
    onRetry?.({ file, status, delay, waited });
    const now = performance.now();
    if (onRetry || waited + delay < WARN_AFTER || now < (host.warnedAt ?? -Infinity) + WARN_EVERY) return;
    host.warnedAt = now;
    const why = status ? `the server answers HTTP ${status}` : 'the connection is failing';
    const limit = retryTimeout < Infinity ? ` for up to ${Math.ceil((retryTimeout - waited) / 1000)} s` : '';
    onWarning?.(`Waiting for ${file || 'the file'}: ${why}. Retrying${limit}.`);
  }
}

/** Whether the server answers at all. Without CORS, a reply cannot be read, but neither is it refused. */
async function answers(url: URL, connection: Connection): Promise<boolean> {
  return (await connection.fetch(url, {}, { mode: 'no-cors' })).type === 'opaque';
}

async function delivers(url: URL, connection: Connection): Promise<boolean> {
  const sent = { ...Object.fromEntries(connection.settings.headers), range: 'bytes=0-0' };
  const { ok, status, headers } = await connection.fetch(url, sent);
  return ok && (status === 206 || !/html/i.test(headers.get('content-type') ?? ''));
}
