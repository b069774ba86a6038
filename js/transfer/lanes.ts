// Reads a transfer's stretches, several at once. A lane is one stretch being read.
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import { reserve } from '../source/body.js';
import { hasRoom, SHORT_BYTES } from '../source/scheduler.js';
import type { Assembly } from './assembly.js';
import { Backlog } from './backlog.js';
import type { Link } from './link.js';
import { at, type OpenFile, type OpenFiles, spanEnd } from './reads.js';
import type { Stretch, Window } from './stretch.js';
import { Width } from './width.js';

const WINDOW_BYTES = 2.5 * 2 ** 20;
const TICK_MILLISECONDS = 20;
/** How many stretches that cannot start yet are passed over, to find one of another file. */
const LOOK_AHEAD = 64;
/** A lane that will take longer than this, and than a few round trips, shares its rest with an idle one. */
const STRAGGLER_MILLISECONDS = 700;

export class Lanes {
  /** The stretches that are yet to start, the next one last. */
  readonly #waiting: Stretch[];
  /** Those being read, each with the time and position at which it started. */
  readonly #open = new Map<Stretch, { since: number; from: number }>();
  /** How many of those each file has. */
  readonly #openOfFile = new Map<number, number>();
  /** For each file, the end of the last lane that carries its hash on. */
  readonly #hashTurns = new Map<number, Promise<void>>();
  /** The files from which bytes have come, so that it is known whether they can be read at several places. */
  readonly #proven = new Set<number>();
  readonly #backlog: Backlog;
  readonly #width: Width;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #finish = () => {};

  constructor(
    stretches: Stretch[],
    readonly files: OpenFiles,
    readonly link: Link,
    readonly assembly: Assembly,
    readonly operation: Operation,
    use: Backlog['use'],
  ) {
    this.#waiting = stretches.reverse();
    this.#width = new Width(link);
    this.#backlog = new Backlog(assembly, operation, use, (lagged) => {
      this.#width.waiting(lagged);
      this.#advance();
    });
  }

  /** Settles only once every lane and every delivery has stopped. */
  async read(): Promise<void> {
    await new Promise<void>((resolve) => {
      this.#finish = resolve;
      this.#advance();
    });
    clearTimeout(this.#timer);
    this.operation.signal.throwIfAborted();
  }

  #advance(): void {
    const stopped = this.operation.signal.aborted;
    if (!stopped) this.#startLanes();
    if (this.#backlog.working) return;
    if (!this.#open.size) this.#finish();
    // Only while the reader waits, so that a paused one keeps no timer running.
    else if (this.link.remote && !stopped) this.#timer ??= setTimeout(() => this.#tick(), TICK_MILLISECONDS);
  }

  #tick(): void {
    this.#timer = undefined;
    this.#width.widenIfSlow();
    if (!this.#waiting.length && !this.#backlog.working) this.#relieveStraggler();
    this.#advance();
  }

  #startLanes(): void {
    const waiting = this.#waiting;
    for (
      let i = waiting.length - 1;
      i >= Math.max(waiting.length - LOOK_AHEAD, 0) && !this.#backlog.isFull;
      i--
    ) {
      const stretch = at(waiting, i);
      if (this.#fileIsBusy(stretch.file)) continue;
      if (!this.#hasRoomFor(stretch) || stretch.companions.some(({ left }) => left)) return;
      waiting.splice(i, 1);
      this.#start(stretch);
    }
  }

  /** Whether a file has a lane, and is not known to serve more than one. */
  #fileIsBusy(file: number): boolean {
    const { source } = this.files.get(file) as OpenFile;
    const isKnown = source.size !== undefined || this.#proven.has(file);
    return !!this.#openOfFile.get(file) && !(source.seekable && isKnown);
  }

  #hasRoomFor(stretch: Stretch): boolean {
    const inTurn = this.link.inTurn && !stretch.ahead;
    if (inTurn && [...this.#open.keys()].some(({ ahead }) => !ahead)) return false;
    return hasRoom(this.#open.keys(), stretch.left, this.#width.lanes);
  }

  #start(stretch: Stretch): void {
    const { file, hashed, position } = stretch;
    const countLane = (change: number) =>
      this.#openOfFile.set(file, (this.#openOfFile.get(file) ?? 0) + change);
    countLane(1);
    this.#open.set(stretch, { since: performance.now(), from: position });
    const ended = this.#follow(stretch, hashed ? this.#hashTurns.get(file) : undefined)
      .catch(this.operation.fail)
      .then(() => {
        countLane(-1);
        this.#open.delete(stretch);
        if (stretch.left) this.#putBack(stretch);
        this.#advance();
      });
    if (hashed) this.#hashTurns.set(file, ended);
  }

  #putBack(stretch: Stretch): void {
    const place = this.#waiting.findLastIndex(({ rank }) => rank > stretch.rank);
    this.#waiting.splice(place + 1, 0, stretch);
  }

  /** Reads a stretch to its end, or until the reader is too far behind. */
  async #follow(stretch: Stretch, hashTurn: Promise<void> | undefined): Promise<void> {
    const { signal } = this.operation;
    const { source, hashing } = this.files.get(stretch.file) as OpenFile;
    const { position, end } = stretch;
    const overNetwork = source.remote && !source.isStored?.(position, end);
    const windowBytes = source.readBytes ?? WINDOW_BYTES;
    const cursor = hashing?.hash.openKept(position, end, signal) ?? source.open(position, end, signal);
    try {
      while (stretch.left) {
        const slab = this.#backlog.takeSlab();
        // Windows differ a little in length, and the slab should not grow with each.
        if (stretch.left > windowBytes && !source.readBytes) reserve(slab, windowBytes);
        const window = stretch.cutWindow(windowBytes);
        const bytes = await cursor.read(slab, window.end - window.start);
        if (window.start + bytes.length < window.end)
          throw await this.#truncated(stretch, window, bytes.length);
        const isLast = window.end === stretch.end;
        // Only bytes in the slab outlast the cursor's next read.
        const outlast = bytes.buffer === slab.buffer;
        if (isLast && outlast) cursor.close();
        this.#proven.add(stretch.file);
        this.#width.received(bytes.length);
        if (stretch.hashed) {
          await hashTurn;
          hashing?.hash.feed(window.start, bytes);
        }
        const used = this.#backlog.add(window, bytes, slab);
        // Each reply that is not read fills the browser's memory, out of our sight. So several are read at once, into
        // the backlog, and are hung up when that stays full. A lone one, or a short one, cannot fill much.
        const readsAhead = overNetwork && outlast && stretch.left > SHORT_BYTES && this.#width.lanes > 1;
        if (!readsAhead) await used;
        stretch.position = window.end;
        if (readsAhead && !(await this.#backlog.hasRoom(used))) {
          if (this.#mayHangUp(stretch)) return;
          await used;
        }
        if (!isLast && this.#waiting.length) this.#advance();
      }
    } finally {
      cursor.close();
    }
  }

  #longLanes(): number {
    let count = 0;
    for (const { left } of this.#open.keys()) if (left > SHORT_BYTES) count++;
    return count;
  }

  /** Not if going on would mean starting again, or if another lane waits for this one's part of a hash. */
  #mayHangUp({ file, hashed }: Stretch): boolean {
    const awaited = hashed && (this.#openOfFile.get(file) as number) > 1;
    return !awaited && (this.files.get(file) as OpenFile).source.seekable;
  }

  /** Connections differ in speed, and the slowest should not have the end of the load to itself. */
  #relieveStraggler(): void {
    if (this.#longLanes() >= this.#width.lanes || this.link.inTurn) return;
    const now = performance.now();
    const patience = STRAGGLER_MILLISECONDS + 3 * this.link.latency;
    for (const [stretch, { since, from }] of this.#open) {
      const { position, left, hashed, file } = stretch;
      // A lane that has only just started shows no speed, and one that is read in part is no better.
      const timeLeft = (left * (now - since)) / (position - from + WINDOW_BYTES);
      if (hashed || left <= SHORT_BYTES || now - since < patience || timeLeft < patience) continue;
      const rest = !this.#fileIsBusy(file) && stretch.splitAt(position + left / 2);
      if (!rest) continue;
      this.#putBack(rest);
      return;
    }
  }

  async #truncated({ file, reads }: Stretch, window: Window, length: number): Promise<TensorFerryError> {
    const { source } = this.files.get(file) as OpenFile;
    await source.reject?.();
    const offset = window.start + length;
    const cut = [...window.continued, ...window.spans].find((span) => spanEnd(reads, span) > offset);
    const tensor = cut === undefined ? cut : reads.tensorOf(at(this.assembly.stepOf, cut));
    const message = `The file ends before byte ${offset + 1}, short of its tensors' data. Download it again.`;
    return new TensorFerryError('TRUNCATED', message, { file: source.name, offset, tensor });
  }
}
