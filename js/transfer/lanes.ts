// Reads tracks over a few connections, each with one reusable buffer.
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import type { ByteSource, Slab } from '../source/source.js';
import { LANES, type Track, type Window } from './tracks.js';
import { receive, tensorOf, type Work } from './work.js';

/** On a link that is faster than this, one connection with long requests beats several with short ones. */
const FAST_BYTES_A_MILLISECOND = 150_000;
const GRACE_MILLISECONDS = 40;

export class Lanes<W extends Work> {
  readonly #slabs: Slab[] = Array.from({ length: LANES }, () => ({ buffer: new ArrayBuffer(0) }));
  #bytesRead = 0;
  /** The time spent waiting for those bytes, and when the present wait began. */
  #waited = 0;
  #waitingSince: number | undefined;
  #slow = false;

  constructor(
    readonly sourceOf: (shardIndex: number) => ByteSource,
    readonly operation: Operation,
    readonly run: (ready: W[]) => Promise<void>,
  ) {}

  /** Settles only once every lane has stopped. */
  async read(tracks: Track<W>[]): Promise<void> {
    const { signal, fail } = this.operation;
    const waiting = tracks.reverse();
    const lane = async (slab: Slab) => {
      for (let track = waiting.pop(); track && !signal.aborted; track = waiting.pop())
        await this.#follow(track, slab);
    };
    const run = (slab: Slab) => lane(slab).catch(fail);
    const [first, ...others] = this.#slabs as [Slab, ...Slab[]];
    const mayBeFast = tracks.some(
      ({ shardIndex, windows }) => windows[1] && this.sourceOf(shardIndex).remote,
    );
    const alone = run(first);
    if (mayBeFast && !this.#slow) await this.#untilSlow(alone);
    await Promise.all([alone, ...others.map(run)]);
    signal.throwIfAborted();
  }

  /** Resolves when the link turns out to be slow, or else with `done`. */
  #untilSlow(done: Promise<void>): Promise<void> {
    let timer: ReturnType<typeof setInterval>;
    return new Promise<void>((resolve) => {
      timer = setInterval(() => {
        const now = performance.now();
        const waited = this.#waited + now - (this.#waitingSince ?? now);
        this.#slow = waited > GRACE_MILLISECONDS + this.#bytesRead / FAST_BYTES_A_MILLISECOND;
        if (this.#slow) resolve();
      }, GRACE_MILLISECONDS / 2);
      done.then(resolve);
    }).finally(() => clearInterval(timer));
  }

  async #follow({ shardIndex, windows }: Track<W>, slab: Slab): Promise<void> {
    const source = this.sourceOf(shardIndex);
    const largest = windows.reduce((most, { start, end }) => Math.max(most, end - start), 0);
    const cursor = source.open(
      (windows[0] as Window<W>).start,
      (windows.at(-1) as Window<W>).end,
      this.operation.signal,
    );
    if (windows.length > 1 && slab.buffer.byteLength < largest) slab.buffer = new ArrayBuffer(largest);
    try {
      for (let window = windows.shift(); window; window = windows.shift()) {
        const length = window.end - window.start;
        const since = performance.now();
        this.#waitingSince = since;
        const bytes = await cursor.read(slab, length);
        this.#waitingSince = undefined;
        this.#waited += performance.now() - since;
        if (bytes.length < length) {
          await source.reject?.();
          throw truncated(source, window, window.start + bytes.length);
        }
        this.#bytesRead += length;
        if (!windows.length) cursor.close();
        await this.run(receive(window.fragments, window.start, bytes));
      }
    } finally {
      cursor.close();
    }
  }
}

function truncated({ name: file }: ByteSource, window: Window<Work>, offset: number): TensorFerryError {
  const cut = window.fragments.find((fragment) => fragment.offset + fragment.size > offset);
  const message = `The file ends before byte ${offset + 1}, short of its tensors' data. Download it again.`;
  return new TensorFerryError('TRUNCATED', message, { file, offset, tensor: cut && tensorOf(cut) });
}
