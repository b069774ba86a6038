import type { Model } from '../model/model.js';

/** Each pass holds an accumulator and buffers, so this many bounds the memory however many calls are made. */
const PASSES_AT_ONCE = 8;

interface Queue {
  /** The keys of the passes that are running. */
  readonly running: Set<unknown>;
  readonly waiting: Set<{ readonly key: unknown; start(): void }>;
}

const queues = new WeakMap<Model, Queue>();

function startWaiting({ running, waiting }: Queue): void {
  for (const pass of waiting) {
    if (running.size === PASSES_AT_ONCE) return;
    if (running.has(pass.key)) continue;
    running.add(pass.key);
    waiting.delete(pass);
    pass.start();
  }
}

/** Runs a pass over a model's data when there is room, and never beside another pass with the same key. */
export async function inTurn<T>(
  model: Model,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  key: unknown = work,
): Promise<T> {
  signal?.throwIfAborted();
  const queue = queues.get(model) ?? { running: new Set(), waiting: new Set() };
  queues.set(model, queue);
  await new Promise<void>((resolve, reject) => {
    const start = () => {
      signal?.removeEventListener('abort', abort);
      resolve();
    };
    const abort = () => {
      queue.waiting.delete(pass);
      reject(signal?.reason);
    };
    const pass = { key, start };
    signal?.addEventListener('abort', abort, { once: true });
    queue.waiting.add(pass);
    startWaiting(queue);
  });
  try {
    return await work();
  } finally {
    queue.running.delete(key);
    startWaiting(queue);
  }
}
