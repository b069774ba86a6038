// Reads tracks over a few connections, each with one reusable buffer.
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import type { ByteSource, Slab } from '../source/source.js';
import type { Track, Window } from './tracks.js';
import { receive, tensorOf, type Work } from './work.js';

const LANES = 4;
/** A read slower than this is waiting on the link, which more connections may fill better. */
const slowReadMilliseconds = (bytes: number) => 25 + bytes / 200_000;

export class Lanes<W extends Work> {
  readonly #active = new Set<Track<W>>();
  readonly #running = new Set<Promise<void>>();
  readonly #slabs: Slab[] = [];
  #waiting: Track<W>[] = [];
  /** Whether an idle lane takes over half of another's track. */
  #sharing = false;

  constructor(
    readonly sourceOf: (shardIndex: number) => ByteSource,
    readonly operation: Operation,
    readonly run: (ready: W[]) => Promise<void>,
  ) {}

  /** Settles only once every lane has stopped. */
  async read(tracks: Track<W>[]): Promise<void> {
    this.#waiting = tracks.reverse();
    this.#startLanes();
    while (this.#running.size) await Promise.all(this.#running);
    this.operation.signal.throwIfAborted();
  }

  #startLanes(): void {
    while (this.#running.size < LANES) {
      const track = this.#nextTrack();
      if (!track) return;
      const lane: Promise<void> = this.#lane(track)
        .catch(this.operation.fail)
        .then(() => void this.#running.delete(lane));
      this.#running.add(lane);
    }
  }

  #nextTrack(): Track<W> | undefined {
    if (this.operation.signal.aborted) return undefined;
    if (this.#waiting.length || !this.#sharing) return this.#waiting.pop();
    const [longest] = [...this.#active]
      .filter((track) => !track.sequential && this.sourceOf(track.shardIndex).seekable)
      .sort((a, b) => b.windows.length - a.windows.length);
    // Its lane is busy with a window that is no longer listed.
    const share = longest?.windows.splice(longest.windows.length >> 1);
    return longest && share?.length ? { ...longest, windows: share } : undefined;
  }

  async #lane(first: Track<W>): Promise<void> {
    const slab = this.#slabs.pop() ?? { buffer: new ArrayBuffer(0) };
    for (let track: Track<W> | undefined = first; track; track = this.#nextTrack())
      await this.#follow(track, slab);
    this.#slabs.push(slab);
  }

  async #follow(track: Track<W>, slab: Slab): Promise<void> {
    const { windows } = track;
    const source = this.sourceOf(track.shardIndex);
    const largest = windows.reduce((most, { start, end }) => Math.max(most, end - start), 0);
    const cursor = source.open(
      (windows[0] as Window<W>).start,
      (windows.at(-1) as Window<W>).end,
      this.operation.signal,
    );
    if (windows.length > 1 && slab.buffer.byteLength < largest) slab.buffer = new ArrayBuffer(largest);
    this.#active.add(track);
    try {
      for (let window = windows.shift(); window; window = windows.shift()) {
        const length = window.end - window.start;
        const timer = source.remote ? setTimeout(this.#share, slowReadMilliseconds(length)) : undefined;
        const bytes = await cursor.read(slab, length).finally(() => clearTimeout(timer));
        if (bytes.length < length) {
          await source.reject?.();
          throw truncated(source, window, window.start + bytes.length);
        }
        if (!windows.length) cursor.close();
        await this.run(receive(window.fragments, window.start, bytes));
      }
    } finally {
      this.#active.delete(track);
      cursor.close();
    }
  }

  #share = (): void => {
    this.#sharing = true;
    this.#startLanes();
  };
}

function truncated({ name: file }: ByteSource, window: Window<Work>, offset: number): TensorFerryError {
  const cut = window.fragments.find((fragment) => fragment.offset + fragment.size > offset);
  const message = `The file ends before byte ${offset + 1}, short of its tensors' data. Download it again.`;
  return new TensorFerryError('TRUNCATED', message, { file, offset, tensor: cut && tensorOf(cut) });
}
