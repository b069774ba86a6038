import { Body, watch } from './body.js';
import { Download, type Reply, Setback } from './download.js';
import { fileChanged, refused } from './failures.js';
import { type Flow, FlowSource } from './flow.js';
import type { HttpSettings } from './options.js';

/** A parked reply holds a connection, and a browser has six to each HTTP/1 host. */
const MAX_PARKED = 4;
const parkedSources = new Set<HttpSource>();

/** What tells one version of a remote file from another. Each may be absent or hidden by CORS. */
export interface Version {
  etag?: string | undefined;
  modified?: string | undefined;
  /** Whether the server calls it a web page. */
  html?: boolean;
}

/** Whether the strongest validator that both have is the same; undefined when they have none in common. */
export function sameVersion(a: Version, b: Version): boolean | undefined {
  if (a.etag && b.etag) return a.etag === b.etag;
  return a.modified && b.modified ? a.modified === b.modified : undefined;
}

export function fileName(url: URL): string {
  const name = url.host && url.pathname.slice(url.pathname.lastIndexOf('/') + 1);
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

export function discard(response: Response): void {
  response.body?.cancel().catch(() => {});
}

/** A file on a server. It makes requests and works out which bytes each reply really holds. */
export class HttpSource extends FlowSource {
  /** The version that every reply must match: that of the first, unless it is set beforehand. */
  version: Version | undefined;
  /** Whether any request has been answered with the file. */
  answered = false;
  /** Whether the last reply forbade storing it. */
  noStore = false;
  /** Cleared for a server that compresses replies to range requests, which cannot be used. */
  #useRanges = true;
  /** Whether status 200 without `Content-Range` carries the range, and not the whole file. */
  #slicesAs200: boolean | undefined;

  constructor(
    readonly url: URL,
    readonly settings: HttpSettings,
  ) {
    super(fileName(url));
    this.remote = !!url.host;
  }

  protected startFlow(start: number, end: number): Flow {
    return new Download(this, start, end);
  }

  protected override park(flow?: Flow): void {
    super.park(flow);
    parkedSources.delete(this);
    if (flow && parkedSources.add(this).size > MAX_PARKED) [...parkedSources][0]?.park();
  }

  learnSize(size: number): void {
    this.size ??= size;
    if (this.size !== size) throw fileChanged(this.name);
  }

  /**
   * Asks once for `[start, end)`. Resolves to undefined when the file ends before `start`, and throws a
   * `Setback` when asking again may help. `repeated` says that the last attempt failed.
   */
  async request(
    start: number,
    end: number,
    abort: AbortController,
    repeated: boolean,
  ): Promise<Reply | undefined> {
    const range = `bytes=${start}-${end < Infinity ? end - 1 : ''}`;
    const response = await this.#fetch(this.#useRanges && range, abort).catch(async (setback) => {
      // Chromium fails a compressed reply to a range request just as it fails with no network.
      if (this.answered || !repeated || !this.#useRanges) throw setback;
      const whole = await this.#fetch(false, abort);
      this.#useRanges = !whole.ok;
      return whole;
    });
    const { status, headers } = response;
    const [, first, last, total] =
      /(?:(\d+)-(\d+)|\*)\/(\d+)?/.exec(headers.get('content-range') ?? '') ?? [];
    if (status === 416) {
      if (total || !start) this.learnSize(Number(total ?? 0));
      if (start >= (this.size ?? 0)) return undefined;
      throw total ? new Setback(response) : fileChanged(this.name);
    }
    if (status === 408 || status === 429 || status >= 500) throw new Setback(response);
    if (status !== 200 && status !== 206) throw refused(this.name, status);

    const length = Number(headers.get('content-length') ?? NaN);
    const encoded = (headers.get('content-encoding') ?? 'identity') !== 'identity';
    const promised = first ? Number(last) + 1 - Number(first) : end - start;
    const labelled = status === 206 || !!first;
    if (labelled && this.#useRanges && (encoded || length > promised)) {
      this.#useRanges = false;
      discard(response);
      return this.request(start, end, abort, repeated);
    }

    this.#checkVersion(response, labelled);
    const whole = !labelled && !(this.#useRanges && (await this.#isSlice(start, promised, length, abort)));
    if (!this.answered) this.seekable = !whole;
    this.answered = true;
    this.noStore = /no-store/i.test(headers.get('cache-control') ?? '');
    // CORS hides `Content-Encoding`, and a compressed length is not the size.
    const lengthIsSize = whole && length >= 0 && !encoded && this.#useRanges && response.type !== 'cors';
    if (total || lengthIsSize) this.learnSize(Number(total ?? length));
    const from = whole ? 0 : Number(first ?? start);
    if (from > start) throw new Setback(response);
    return { body: this.#body(response, from), from, wholeLength: whole ? length : NaN };
  }

  #checkVersion(response: Response, labelled: boolean): void {
    const { headers } = response;
    const seen = {
      // Servers weaken the tag and add the coding's name when they compress.
      etag: headers.get('etag')?.replace(/^W\/|"|[-;](gzip|br|zstd|deflate)\b/g, ''),
      modified: headers.get('last-modified') ?? undefined,
      html: /html/i.test(headers.get('content-type') ?? ''),
    };
    this.version ??= seen;
    const known = this.version;
    const same = sameVersion(known, seen);
    // A captive portal or an error page, in place of the file.
    const lostValidators = same === undefined && !labelled && (known.etag || known.modified);
    if ((seen.html && !known.html) || lostValidators) throw new Setback(response);
    if (same === false) throw fileChanged(this.name);
  }

  /** Whether a reply with status 200 and no `Content-Range` holds the `asked` bytes at `start`. */
  async #isSlice(start: number, asked: number, length: number, abort: AbortController): Promise<boolean> {
    if (length > asked || length === this.size) return false;
    if (length === asked && (!start || this.size)) return true;
    if (!start) return false;
    if (this.#slicesAs200 === undefined) {
      // The headers cannot tell, so count what comes back when one byte is asked for.
      const probe = await this.#fetch('bytes=0-0', abort);
      if (probe.status !== 200) throw new Setback(probe);
      this.#checkVersion(probe, false);
      const body = this.#body(probe, 0);
      const gotTwo = await body.fill({ buffer: new ArrayBuffer(2) }, 0, 2, 2).catch(() => undefined);
      body.close();
      if (gotTwo === undefined || !body.position) throw new Setback();
      this.#slicesAs200 = !gotTwo;
    }
    return this.#slicesAs200;
  }

  #body(response: Response, from: number): Body {
    return new Body(response.body ?? new Blob().stream(), from, this.settings.stallTimeout);
  }

  /** Aborting `abort` ends the request even if a custom `fetch` ignores its signal. */
  #fetch(range: string | false, abort: AbortController): Promise<Response> {
    const { fetch, stallTimeout } = this.settings;
    const { signal } = abort;
    const headers = Object.fromEntries(this.settings.headers);
    if (range) headers.range = range;
    const reply = new Promise<Response>((resolve, reject) => {
      const onAbort = (action: () => void) =>
        signal.aborted ? action() : signal.addEventListener('abort', action);
      signal.throwIfAborted();
      onAbort(reject);
      fetch(this.url.href, { headers, signal, cache: 'no-store' }).then((response) => {
        onAbort(() => discard(response));
        resolve(response);
      }, reject);
    });
    // What `fetch` throws is dropped, because it can quote the URL.
    return watch(reply, stallTimeout, () => abort.abort()).catch(() => Promise.reject(new Setback()));
  }
}
