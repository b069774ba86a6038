// Bounds the work that runs at once, however many calls are made.
import type { Model } from '../model/model.js';

/** Each pass holds an accumulator and buffers, so this many bounds the memory. */
const PASSES_AT_ONCE = 8;

export class Turns {
  /** The keys of the work that is running. */
  readonly #running = new Set<unknown>();
  readonly #waiting = new Set<{ readonly key: unknown; start(): void }>();

  constructor(readonly atOnce: number) {}

  /** Runs `work` when there is room, and never beside other work with the same key. */
  async run<T>(signal: AbortSignal | undefined, work: () => Promise<T>, key: unknown = work): Promise<T> {
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const start = () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      };
      const abort = () => {
        this.#waiting.delete(turn);
        reject(signal?.reason);
      };
      const turn = { key, start };
      signal?.addEventListener('abort', abort, { once: true });
      this.#waiting.add(turn);
      this.#startWaiting();
    });
    try {
      return await work();
    } finally {
      this.#running.delete(key);
      this.#startWaiting();
    }
  }

  #startWaiting(): void {
    for (const turn of this.#waiting) {
      if (this.#running.size === this.atOnce) return;
      if (this.#running.has(turn.key)) continue;
      this.#running.add(turn.key);
      this.#waiting.delete(turn);
      turn.start();
    }
  }
}

const passes = new WeakMap<Model, Turns>();

/** Runs a pass over a model's data in its turn. */
export function inTurn<T>(
  model: Model,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  key?: unknown,
): Promise<T> {
  const turns = passes.get(model) ?? new Turns(PASSES_AT_ONCE);
  passes.set(model, turns);
  return turns.run(signal, work, key);
}
