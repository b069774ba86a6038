// Asks a server for a range of one file, and works out which bytes each reply really holds.
import { onAbort } from '../async/abort.js';
import type { TensorFerryError } from '../errors.js';
import { Address } from './address.js';
import { Body } from './body.js';
import { type Connection, discard, Setback } from './connection.js';
import { fileChanged, refused, unreadable, wrongSize } from './failures.js';
import type { HttpSettings } from './options.js';
import { isTransient } from './retry.js';
import { isSigned } from './signature.js';
import { fileName } from './url.js';
import { hasValidator, sameVersion, startsLikePage, type Version, versionOf } from './version.js';

export interface Reply {
  body: Body;
  /** The file offset of the body's first byte. */
  from: number;
  /** Whether it holds the whole file, whatever was asked for. */
  whole: boolean;
  /** Its `Content-Length`, compressed or not; NaN without one. */
  length: number;
}

/** What has been learnt about a remote file. A reply adds to it only once it has proved to be the file. */
export interface FileFacts {
  size: number | undefined;
  seekable: boolean;
  /** The version that every reply must match: that of the first, unless it is set beforehand. */
  version: Version | undefined;
  /** The final URL and the headers of the first reply that held the file. */
  reply: { url: string; headers: Headers } | undefined;
  /** The length that the model states. */
  readonly statedSize: number | undefined;
  /** True once the caller takes the bytes for weights. Before that, a header parser judges them. */
  readonly accepted: boolean;
}

export class RemoteFile {
  readonly name: string;
  readonly address: Address;
  /**
   * `broken` is for a server that is seen to compress replies to range requests, which cannot be used. Chromium
   * fails such a reply just as it fails with no network, and ranges are then only `doubted`.
   */
  #ranges: 'usable' | 'doubted' | 'broken' = 'usable';
  /** Whether status 200 without `Content-Range` carries the range, and not the whole file. */
  #slicesAs200: boolean | undefined;

  constructor(
    readonly url: URL,
    readonly settings: HttpSettings,
    readonly facts: FileFacts,
  ) {
    this.name = fileName(url);
    this.address = new Address(url, settings);
  }

  /** Whether a range request may yet be answered with its range. */
  get mayServeRanges(): boolean {
    return this.#ranges !== 'broken';
  }

  learnSize(size: number): void {
    this.facts.size ??= size;
    if (this.facts.size !== size) throw fileChanged(this.name);
  }

  /**
   * Asks for `[start, end)`. Resolves to undefined when the file ends before `start`, and throws a `Setback`
   * when asking again may help. `repeated` says that the last attempt failed.
   */
  async request(
    connection: Connection,
    start: number,
    end: number,
    repeated: boolean,
  ): Promise<Reply | undefined> {
    const { facts } = this;
    const [response, ranged] = await this.#fetch(connection, start, end, repeated);
    const { status, headers } = response;
    const [, first, last, total] =
      /(?:(\d+)-(\d+)|\*)\/(\d+)?/.exec(headers.get('content-range') ?? '') ?? [];
    if (status === 416) return this.#pastEnd(response, start, total);
    if (isTransient(status)) throw new Setback(response);
    if (status !== 200 && status !== 206) throw this.#refusal(response);

    const length = Number(headers.get('content-length') ?? NaN);
    const promised = first ? Number(last) + 1 - Number(first) : end - start;
    const labelled = status === 206 || !!first;
    if (labelled && ranged && (isEncoded(response) || length > promised)) {
      this.#ranges = 'broken';
      discard(response);
      return this.request(connection, start, end, repeated);
    }

    this.#checkVersion(response, labelled);
    const whole = !labelled && !(ranged && (await this.#isSlice(connection, start, promised, length)));
    const from = whole ? 0 : Number(first ?? start);
    if (from > start) throw new Setback(response);
    // CORS hides `Content-Encoding`, and a compressed length is not the size.
    const lengthIsSize = whole && length >= 0 && ranged && !mayBeEncoded(response);
    const size = total || lengthIsSize ? Number(total ?? length) : undefined;
    const body = bodyOf(response, from, connection);
    if (facts.accepted && !facts.reply) await this.#checkUnseen(response, body, labelled, size);

    if (size !== undefined) this.learnSize(size);
    // A cache in front of a server sends the whole file once, and ranges from then on.
    if (!facts.reply || labelled) facts.seekable = !whole;
    if (labelled && ranged) this.#ranges = 'usable';
    facts.version ??= versionOf(headers);
    facts.reply ??= { url: response.url, headers };
    this.settings.host.knownUrl ??= this.url;
    connection.resumable = !whole;
    return { body, from, whole, length };
  }

  /** Gives the response, and whether its request had a `Range`. */
  async #fetch(
    connection: Connection,
    start: number,
    end: number,
    repeated: boolean,
  ): Promise<[Response, boolean]> {
    const range = `bytes=${start}-${end < Infinity ? end - 1 : ''}`;
    const ranged = () => this.address.fetch(connection, range);
    const plain = () => this.address.fetch(connection, undefined);
    if (this.#ranges === 'broken') return [await plain(), false];
    if (this.#ranges === 'doubted') {
      const response = await ranged().catch(() => undefined);
      if (response?.status === 206) return [response, true];
      if (response) discard(response);
      return [await plain(), false];
    }
    try {
      return [await ranged(), true];
    } catch (setback) {
      if (this.facts.reply || !repeated) throw setback;
    }
    // Either the network is failing or `Range` is. It is `Range` if a request without it works, and still none with it.
    const whole = await plain();
    const again = whole.ok && !isEncoded(whole) ? await ranged().catch(() => undefined) : undefined;
    if (again) discard(whole);
    else if (whole.ok) this.#ranges = 'doubted';
    return again ? [again, true] : [whole, false];
  }

  #pastEnd(response: Response, start: number, total: string | undefined): undefined {
    const { facts } = this;
    if (total || !start) {
      this.#checkStatedSize(Number(total ?? 0));
      this.learnSize(Number(total ?? 0));
    }
    if (start >= (facts.size ?? 0)) return undefined;
    throw total ? new Setback(response) : fileChanged(this.name);
  }

  #refusal(response: Response): TensorFerryError {
    const { status } = response;
    const { explain, host } = this.settings;
    const explained = explain?.(response, this.name);
    if (explained) return explained;
    const isSibling = !this.facts.reply && host.knownUrl && host.knownUrl.pathname !== this.url.pathname;
    if (!(isSibling && isSigned(this.url) && [400, 401, 403].includes(status)))
      return refused(this.name, status);
    const remedy = `The URL's signature does not cover it (HTTP ${status}). Sign the whole folder, or pass a \`fetch\` that signs each file.`;
    return unreadable(this.name, remedy, status);
  }

  #checkVersion(response: Response, labelled: boolean): void {
    const known = this.facts.version;
    if (!known) return;
    const seen = versionOf(response.headers);
    const same = sameVersion(known, seen);
    // A captive portal or an error page, in place of the file.
    const lostValidators = same === undefined && !labelled && hasValidator(known);
    if ((seen.html && !known.html) || lostValidators) throw new Setback(response);
    if (same === false) throw fileChanged(this.name);
  }

  /** Judges the first reply for a file without a header, which has no earlier reply to be compared with. */
  async #checkUnseen(
    response: Response,
    body: Body,
    labelled: boolean,
    size: number | undefined,
  ): Promise<void> {
    const seen = versionOf(response.headers);
    const vouched = labelled && size !== undefined && size === this.facts.statedSize;
    const firstBytes = () => body.peek().catch(() => Promise.reject(new Setback()));
    const isPage = !vouched && (body.position ? seen.html : startsLikePage(await firstBytes(), seen));
    if (isPage) throw new Setback(response);
    // Another reply may have been accepted in the meantime.
    this.#checkVersion(response, labelled);
    this.#checkStatedSize(size);
  }

  #checkStatedSize(size: number | undefined): void {
    const error = !this.facts.reply && wrongSize(this.name, size, this.facts.statedSize);
    if (error) throw error;
  }

  /** Whether a reply with status 200 and no `Content-Range` holds the `asked` bytes at `start`. */
  async #isSlice(connection: Connection, start: number, asked: number, length: number): Promise<boolean> {
    const { size } = this.facts;
    if (length > asked || length === size) return false;
    if (length === asked && (!start || size)) return true;
    if (!start) return false;
    if (this.#slicesAs200 === undefined) {
      // The headers cannot tell, so count what comes back when one byte is asked for.
      const probe = await this.address.fetch(connection, 'bytes=0-0');
      if (probe.status !== 200) throw new Setback(probe);
      this.#checkVersion(probe, false);
      const body = bodyOf(probe, 0, connection);
      const gotTwo = await body.fill({ buffer: new ArrayBuffer(2) }, 0, 2, 2).catch(() => undefined);
      body.close();
      if (gotTwo === undefined || !body.position) throw new Setback();
      // Two bytes may also be a page's, which says nothing about later replies.
      if (gotTwo && !this.facts.reply) return false;
      this.#slicesAs200 = !gotTwo;
    }
    return this.#slicesAs200;
  }
}

function isEncoded({ headers }: Response): boolean {
  return (headers.get('content-encoding') ?? 'identity') !== 'identity';
}

function mayBeEncoded(response: Response): boolean {
  return isEncoded(response) || response.type === 'cors';
}

function bodyOf(response: Response, from: number, connection: Connection): Body {
  const body = new Body(response.body ?? new Blob().stream(), from);
  onAbort(connection.signal, body.close);
  return body;
}
