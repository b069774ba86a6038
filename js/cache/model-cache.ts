// The way into the cache, for one model. It is imported only when a caller asks for `cache: true`.
import { closedError } from '../source/failures.js';
import type { Pin } from '../source/opener.js';
import type { HttpSettings } from '../source/options.js';
import type { ByteSource } from '../source/source.js';
import { briefly } from './check.js';
import { Chooser } from './choice.js';
import { Copy } from './copy.js';
import { connect } from './disk/client.js';
import {
  addEntry,
  change,
  changesMade,
  type Entry,
  type EntryRecord,
  entriesOf,
  isCopy,
  oldEntries,
  removeFilesOf,
} from './entries.js';
import { hasRoomFor, storageRoot } from './manage.js';
import { CachedSource, type Owner } from './source.js';
import { sha256, storedUrl } from './stored-url.js';

/** An entry without bytes: of a file that is absent, or of a repository's listing. */
interface Note {
  record: EntryRecord;
  id: string;
  saved: boolean;
}

export class ModelCache implements Owner {
  readonly chooser: Chooser;
  committed = false;
  /** The name of the latest storage error since `resume`. */
  failure: string | undefined;
  readonly #closed = new AbortController();
  readonly #opening = new Map<string, Promise<CachedSource>>();
  readonly #sources = new Set<CachedSource>();
  readonly #notes = new Map<string, Note>();
  /** The removal of an older version's files, which must not be found meanwhile. */
  #dropping: Promise<unknown> | undefined;
  #warned = false;

  private constructor(
    readonly url: string,
    readonly settings: HttpSettings,
    /** The entries in format 1. */
    private old: Entry[],
  ) {
    this.chooser = new Chooser(this.#closed.signal, (message) => settings.onWarning?.(message));
  }

  /** Undefined, after a warning, where there is no storage. */
  static async open(href: string, settings: HttpSettings): Promise<ModelCache | undefined> {
    if (!(await storageRoot())) {
      settings.onWarning?.(
        'The model is loaded without being cached: there is no writable origin private file system here.',
      );
      return undefined;
    }
    connect().catch(() => {});
    await changesMade();
    return new ModelCache(await storedUrl(href), settings, await oldEntries());
  }

  /** The source of one of the model's files, which is the same each time until it is closed. */
  async file(url: URL, pin?: Pin): Promise<CachedSource> {
    const opening = this.#opening.get(url.href);
    const known = opening && (await opening);
    if (known && !known.closed) return known;
    const source = this.#lookUp(url, pin);
    this.#opening.set(url.href, source);
    return source;
  }

  /**
   * What a repository's address stands for. `ask` gets the stored answer, and may return it. That is also used,
   * with a warning, if the Hub does not answer.
   */
  async listing<Listing extends object>(
    variant: string | undefined,
    signal: AbortSignal,
    ask: (signal: AbortSignal, stored?: Listing) => Promise<Listing>,
  ): Promise<Listing> {
    const records = (await entriesOf(this.url, [])).map(({ record }) => record);
    // Each variant has its own, since it may have been stored at an older commit than another.
    const own = records.find((record) => record.variant === variant);
    const stored = (own ?? records[0])?.listing as Listing | undefined;
    const answer = await (stored ? briefly(signal, (brief) => ask(brief, stored)) : ask(signal));
    if (!answer) this.chooser.goOffline();
    const listing = answer ?? (stored as Listing);
    const record = { url: this.url, model: this.url, listing, variant };
    this.#notes.set(this.url, { record, id: await sha256(variant ?? ''), saved: listing === own?.listing });
    return listing;
  }

  /** Says that the model has opened, so that what was read for it is stored in place of older versions. */
  commit(): void {
    this.committed = true;
    const sources = [...this.#sources];
    // The old shards must not be paired with the new index when the model is next opened offline.
    if (sources.some(({ key, changed }) => changed && key === this.url)) {
      const current = sources.filter(({ copy }) => copy).map(({ key }) => key);
      this.#dropping = this.#save(() => removeFilesOf(this.url, current));
      this.old = this.old.filter(({ record }) => record.model !== this.url);
    }
    this.#saveNotes();
    for (const source of sources) source.commit();
  }

  noteAbsence(url: string, absent: number, saved: boolean): void {
    this.#notes.set(url, { record: { url, model: this.url, absent }, id: 'absent', saved });
    if (this.committed) this.#saveNotes();
  }

  /** Makes sure that the model's headers are stored and that more can be, even after a failure or a deletion. */
  async resume(signal: AbortSignal): Promise<void> {
    this.failure = undefined;
    for (const note of this.#notes.values()) note.saved = false;
    this.#saveNotes();
    const restore = async (source: CachedSource) => {
      const { copy } = source;
      await copy?.refresh();
      if (copy && !(copy.writable && copy.storedBytes)) await copy.revive();
      for (const [start, end] of source.storing ? source.header.ranges : [])
        await source.fill(start, end, signal);
    };
    await Promise.all([...this.#sources].filter(({ closed }) => !closed).map(restore));
  }

  owns(source: ByteSource | undefined): source is CachedSource {
    return this.#sources.has(source as CachedSource);
  }

  hasRoomFor = hasRoomFor;

  /** Resolves once all that was read so far has been stored. */
  async settled(): Promise<void> {
    await Promise.all([changesMade(), ...[...this.#sources].map(({ copy }) => copy?.settled())]);
  }

  close(): void {
    this.#closed.abort(closedError(''));
    for (const source of this.#sources) source.close();
  }

  onFailure = (failure: string): void => {
    this.failure = failure;
    if (this.#warned) return;
    this.#warned = true;
    // A full quota shows under several names.
    this.settings.onWarning?.(
      `The model is loaded without being cached: storage is full or failed (${failure}). Free some with deleteCache().`,
    );
  };

  async #lookUp(url: URL, pin: Pin | undefined): Promise<CachedSource> {
    const { href } = pin?.url ?? url;
    const key = await storedUrl(href);
    await this.#dropping;
    const entries = await entriesOf(key, this.old);
    // Format 1 kept a copy for each signature, perhaps of several versions. This very URL's goes first.
    const folder = this.old.length && (await sha256(href));
    const isExact = ({ oldPaths }: Entry) => Number(oldPaths.some((path) => path.at(-2) === folder));
    entries.sort((a, b) => isExact(b) - isExact(a));
    const copies = entries.filter(isCopy).map((entry) => Copy.open(entry, this.onFailure));
    // A load plans its reads by what is stored as soon as it has the source.
    if (this.committed) for (const copy of copies) await copy.refreshed;
    const source = new CachedSource(url, key, { entries, copies, content: pin?.content }, this);
    this.#sources.add(source);
    if (this.#closed.signal.aborted) source.close();
    return source;
  }

  #saveNotes(): void {
    for (const note of this.#notes.values()) {
      if (!note.saved) this.#save(() => addEntry(note.record, note.id));
      note.saved = true;
    }
  }

  #save(work: () => Promise<unknown>): Promise<unknown> {
    return change(work).catch(({ name }) => this.onFailure(name));
  }
}
