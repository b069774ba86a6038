// The windows that have been read and not yet used. Its length is how far the reader is behind.
import { settlesWithin } from '../async/abort.js';
import type { Operation } from '../async/operation.js';
import type { Slab } from '../source/source.js';
import type { Assembly } from './assembly.js';
import type { Ready } from './reads.js';
import type { Window } from './stretch.js';

/** All the backlogs of a page share this much, but each may have a little whatever the others hold. */
const PAGE_BYTES = 16 * 2 ** 20;
const OWN_BYTES = 6 * 2 ** 20;

/** A backlog that is full for longer than this has a reader that lags, and not one that was just interrupted. */
const PATIENCE_MILLISECONDS = 100;

let pageBytes = 0;

interface Entry {
  readonly window: Window;
  readonly bytes: Uint8Array;
  readonly slab: Slab;
  readonly used: () => void;
}

export class Backlog {
  #entries: Entry[] = [];
  readonly #spareSlabs: Slab[] = [];
  #bytes = 0;
  /** Set once the reader has lagged, until it has caught up. */
  #lagging = false;
  /** When the backlog was first and last found full, with no long break between. */
  #fullSince = 0;
  #fullUntil = -Infinity;
  /** Set while windows are being used. It never rejects. */
  working: Promise<void> | undefined;

  /** `onEmpty` is called whenever all windows have been used, and told if the reader had lagged. */
  constructor(
    readonly assembly: Assembly,
    readonly operation: Operation,
    readonly use: (ready: Pick<Ready, 'steps' | 'bytes'>) => Promise<void>,
    readonly onEmpty: (lagged: boolean) => void,
  ) {}

  get isFull(): boolean {
    return this.#lagging || (this.#bytes > OWN_BYTES && pageBytes > PAGE_BYTES);
  }

  /** Whether a lane may read on. While the backlog is full, that waits a little for the lane's window to be `used`. */
  async hasRoom(used: Promise<void>): Promise<boolean> {
    if (!this.isFull) return true;
    const now = performance.now();
    if (now > this.#fullUntil + PATIENCE_MILLISECONDS / 2) this.#fullSince = now;
    const patience = this.#fullSince + PATIENCE_MILLISECONDS - now;
    const inTime = !this.#lagging && patience > 0 && (await settlesWithin(used, patience));
    this.#fullUntil = performance.now();
    this.#lagging ||= !inTime && !!this.working;
    return !this.#lagging;
  }

  /** A slab to read a window into, which goes back with `add`. */
  takeSlab(): Slab {
    return this.#spareSlabs.pop() ?? { buffer: new ArrayBuffer(0), afterUse() {} };
  }

  /** Resolves once the window has been used. */
  add(window: Window, bytes: Uint8Array, slab: Slab): Promise<void> {
    this.#count(window, 1);
    return new Promise((used) => {
      this.#entries.push({ window, bytes, slab, used });
      this.working ??= this.#work();
    });
  }

  async #work(): Promise<void> {
    while (this.#entries.length) {
      const entries = this.#entries.splice(0);
      await this.#use(entries).catch(this.operation.fail);
      for (const { window, slab, used } of entries) {
        this.#count(window, -1);
        slab.afterUse?.();
        this.#spareSlabs.push(slab);
        used();
      }
    }
    const lagged = this.#lagging;
    this.working = undefined;
    this.#lagging = false;
    if (lagged) this.#spareSlabs.length = 0;
    this.onEmpty(lagged);
  }

  async #use(entries: Entry[]): Promise<void> {
    this.operation.signal.throwIfAborted();
    const ready = { steps: [], bytes: [] };
    for (const { window, bytes } of entries) this.assembly.receive(window, bytes, ready);
    if (ready.steps.length) await this.use(ready);
  }

  #count({ start, end }: Window, sign: number): void {
    this.#bytes += sign * (end - start);
    pageBytes += sign * (end - start);
  }
}
