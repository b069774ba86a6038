// Reads tracks over a few connections, each with one reusable buffer.
import type { Operation } from '../async/operation.js';
import { TensorFerryError } from '../errors.js';
import type { ByteSource, Slab } from '../source/source.js';
import { LANES, type Track, type Window } from './tracks.js';
import { receive, tensorOf, type Work } from './work.js';

export class Lanes<W extends Work> {
  readonly #slabs: Slab[] = Array.from({ length: LANES }, () => ({ buffer: new ArrayBuffer(0) }));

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
    await Promise.all(this.#slabs.map((slab) => lane(slab).catch(fail)));
    signal.throwIfAborted();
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
        const bytes = await cursor.read(slab, length);
        if (bytes.length < length) {
          await source.reject?.();
          throw truncated(source, window, window.start + bytes.length);
        }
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
