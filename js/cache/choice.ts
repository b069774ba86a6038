// Decides, for the files of one model, which stored copies may stand in for the server's.
import { fileChanged, refused } from '../source/failures.js';
import type { HttpSource } from '../source/http.js';
import { bestFirst, briefly, findCurrent, isOutage } from './check.js';
import type { Copy } from './copy.js';
import type { Entry } from './entries.js';

/** What is stored for one file. */
export interface Candidates {
  /** The newest first. */
  entries: Entry[];
  copies: Copy[];
  /** The hash that the Hub lists for the file. */
  content: string | undefined;
}

/** Makes a source for the file that has asked nothing yet. */
type Connect = () => HttpSource;

/** How a file is read: from `copy` where there is one and it has the bytes, and otherwise from the server. */
export interface Choice {
  copy?: Copy | undefined;
  /** The source to ask, where a new one will not do. */
  http?: HttpSource;
  /** Whether the server has another version than those stored. */
  changed?: boolean;
}

/** Copies of different versions are never combined: once one file goes unchecked, all do, or else none. */
export class Chooser {
  /** Set when the server did not answer a check, until it does. */
  offline = false;
  #hasNewFile = false;
  /** The copies that are in use although they could not be checked. */
  readonly #unchecked = new Map<Copy, Connect>();
  #rechecking: Promise<void> | undefined;

  /** `signal` aborts when the model is closed. */
  constructor(
    readonly signal: AbortSignal,
    readonly warn: (message: string) => void,
  ) {}

  isUnchecked(copy: Copy): boolean {
    return this.#unchecked.has(copy);
  }

  /** Says that what is stored is used although the server could not confirm it. */
  goOffline(): void {
    if (!this.offline) {
      this.warn('The server did not answer, so the cached model is used unchecked. It may be out of date.');
    }
    this.offline = true;
  }

  async choose(candidates: Candidates, connect: Connect): Promise<Choice> {
    const { content } = candidates;
    const listed = content && candidates.copies.find(({ record }) => record.content === content);
    if (listed) return { copy: listed, http: sized(connect(), listed) };
    const copies = candidates.copies.filter(({ record }) => !(content && record.content));
    if (!copies.length) return this.#withoutCopy(candidates, connect().name);
    const sorted = bestFirst(copies);
    if (this.offline) await sorted;
    // With a hash from the Hub, the version that is wanted is known, and no unchecked copy will do.
    const mayGoUnchecked = !content && !this.#hasNewFile;
    const choice =
      this.offline && mayGoUnchecked ? undefined : await this.#check(copies, connect, mayGoUnchecked);
    if (choice?.changed) this.noteNewFile(connect().name);
    if (choice) return choice;
    const [copy] = (await sorted) as [Copy];
    if (this.#hasNewFile) throw fileChanged(connect().name);
    this.#unchecked.set(copy, connect);
    this.goOffline();
    return { copy, http: matching(connect(), copy) };
  }

  /** Says that a file is in use whose version is not stored. Throws if that could mix two versions of the model. */
  noteNewFile(name: string): void {
    this.#hasNewFile = true;
    if (this.#unchecked.size) throw fileChanged(name);
  }

  /** Resolves once bytes from the server may be joined with the copies that are in use. */
  async goOnline(): Promise<void> {
    if (!this.#unchecked.size) return;
    this.#rechecking ??= this.#recheck().finally(() => {
      this.#rechecking = undefined;
    });
    await this.#rechecking;
  }

  #withoutCopy({ entries, copies }: Candidates, name: string): Choice {
    const noted = entries.find(({ record }) => record.absent)?.record.absent;
    // Release 0.1.0 looked for fewer side files, and so noted fewer as absent.
    const inherited =
      name.endsWith('.json') && [...this.#unchecked.keys()].some(({ record }) => record.inherited);
    if (this.offline && (noted || inherited)) throw refused(name, noted ?? 404);
    return { changed: copies.length > 0 };
  }

  /** Undefined if the server gave no answer, and that may be put up with. */
  async #check(copies: Copy[], connect: Connect, mayGoUnchecked: boolean): Promise<Choice | undefined> {
    const http = connect();
    const check = (signal: AbortSignal) => findCurrent(copies, http, signal);
    let found: Copy | 'changed' | undefined;
    try {
      // A copy that is known to be out of date is worth waiting longer to be rid of.
      const patient = !mayGoUnchecked || copies.every(({ record }) => record.outdated);
      found = await (patient ? check(this.signal) : briefly(this.signal, check));
    } catch (error) {
      http.close();
      if (!mayGoUnchecked || !isOutage(error)) throw error;
    }
    if (found === 'changed') return { http, changed: true };
    // A server that ignores `Range` is sending the whole file, which a complete copy has no use for.
    if (found && (http.seekable || !found.complete)) return { copy: found, http: sized(http, found) };
    http.close();
    return found && { copy: found, http: matching(connect(), found) };
  }

  async #recheck(): Promise<void> {
    for (const [copy, connect] of this.#unchecked) {
      const http = connect();
      const found = await findCurrent([copy], http, this.signal).finally(() => http.close());
      if (found === 'changed') {
        copy.update({ outdated: true });
        throw fileChanged(http.name);
      }
      this.#unchecked.delete(copy);
    }
    this.offline = false;
  }
}

function sized(http: HttpSource, { record }: Copy): HttpSource {
  http.size ??= record.size;
  http.statedSize ??= record.size;
  return http;
}

/** Has every reply compared with the copy's version. */
function matching(http: HttpSource, copy: Copy): HttpSource {
  const { etag, modified, html } = copy.record;
  http.version = { etag, modified, html };
  return sized(http, copy);
}
