// Tells one version of a remote file from another, and the file from a page that comes in its place.
import { fileChanged } from './failures.js';

/** What a reply's headers say of its content. Each may be absent or hidden by CORS. */
export interface Version {
  etag?: string | undefined;
  modified?: string | undefined;
  /** Whether the server calls it a web page. */
  html?: boolean;
}

export function versionOf(headers: Headers): Version {
  return {
    // Servers weaken the tag and add the coding's name when they compress.
    etag: headers.get('etag')?.replace(/^W\/|"|[-;](gzip|br|zstd|deflate)\b/g, ''),
    modified: headers.get('last-modified') ?? undefined,
    html: /html/i.test(headers.get('content-type') ?? ''),
  };
}

export function hasValidator({ etag, modified }: Version): boolean {
  return !!(etag || modified);
}

/** Whether the strongest validator that both have is the same; undefined when they have none in common. */
export function sameVersion(a: Version, b: Version): boolean | undefined {
  if (a.etag && b.etag) return a.etag === b.etag;
  return a.modified && b.modified ? a.modified === b.modified : undefined;
}

/** Whether a body's first bytes are a message to a person or a program, and not weights. */
export function startsLikePage(bytes: Uint8Array, { html }: Version): boolean {
  const text = new TextDecoder().decode(bytes.subarray(0, 64));
  // The last character may have been cut in two.
  const isText = !/[^\P{Cc}\s]|\ufffd./su.test(text);
  return isText && (!!html || /^\s*(<[!?a-z]|\{\s*").{8}/is.test(text));
}

const SAMPLE_BYTES = 4096;

export interface Sample {
  readonly offset: number;
  readonly bytes: Uint8Array;
}

/** A few runs of a file's bytes, which stand in for a validator: when they are read again, they must be the same. */
export class Samples {
  /** The first of the header, the first of the data, and the latest. */
  #lasting: Sample[] = [];
  #hasData = false;
  /** Those that are being read again. */
  readonly #underCheck = new Set<Sample>();
  #check: Promise<unknown> = Promise.resolve();
  #nextCheck: Promise<unknown> | undefined;

  /** `readAgain` must pass the bytes through `compare`. */
  constructor(
    readonly file: string,
    readonly readAgain: (sample: Sample) => Promise<unknown>,
  ) {}

  /** Throws if the bytes differ from a sample where they overlap it. */
  compare(offset: number, bytes: Uint8Array): void {
    for (const sample of [...this.#lasting, ...this.#underCheck]) {
      const end = Math.min(offset + bytes.length, sample.offset + sample.bytes.length);
      for (let at = Math.max(offset, sample.offset); at < end; at++)
        if (bytes[at - offset] !== sample.bytes[at - sample.offset]) throw fileChanged(this.file);
    }
  }

  /** Samples bytes that are about to be delivered. */
  keep(offset: number, bytes: Uint8Array, isData: boolean): void {
    const older = this.#lasting.slice(0, this.#hasData ? 2 : 1);
    this.#lasting = [...older, lastOf(offset, bytes)];
    this.#hasData ||= isData;
  }

  /**
   * Throws unless a new reply, whose first bytes these are, is of the same file as the replies before. They are
   * if the samples, and these bytes too, are still on the server now. Replies that come together share a check.
   */
  async confirm(offset: number, bytes: Uint8Array): Promise<void> {
    if (!this.#lasting.length) return;
    const fresh = lastOf(offset, bytes);
    this.#nextCheck ??= this.#check.then(() => {
      const check = this.#checkAll([...this.#lasting, fresh]);
      this.#nextCheck = undefined;
      this.#check = check.catch(() => {});
      return check;
    });
    await this.#nextCheck;
  }

  async #checkAll(samples: Sample[]): Promise<void> {
    for (const sample of samples) this.#underCheck.add(sample);
    await Promise.all(samples.map(this.readAgain)).finally(() => this.#underCheck.clear());
  }
}

function lastOf(offset: number, bytes: Uint8Array): Sample {
  const skipped = Math.max(bytes.length - SAMPLE_BYTES, 0);
  return { offset: offset + skipped, bytes: bytes.slice(skipped) };
}
