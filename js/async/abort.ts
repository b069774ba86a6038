type Listener = (reason: unknown) => void;

/** Each signal gets one real listener, however many wait on it: Node warns of more than ten. */
const listenersOf = new WeakMap<AbortSignal, Set<Listener>>();

function dispatch(this: AbortSignal): void {
  for (const listener of listenersOf.get(this) ?? []) listener(this.reason);
}

/** Calls `listener` when the signal aborts, or at once if it has. The result stops listening. */
export function onAbort(signal: AbortSignal, listener: Listener): () => void {
  if (signal.aborted) {
    listener(signal.reason);
    return () => {};
  }
  const listeners = listenersOf.get(signal) ?? new Set();
  listenersOf.set(signal, listeners.add(listener));
  signal.addEventListener('abort', dispatch);
  return () => {
    listeners.delete(listener);
    if (!listeners.size) signal.removeEventListener('abort', dispatch);
  };
}

/** Settles as `promise` does, or rejects with the signal's reason if that comes first. */
export function until<T>(signal: AbortSignal, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, reject);
    promise.then(resolve, reject).finally(stopListening);
  });
}

/** A timer takes a longer delay for none at all. */
export const MAX_TIMER = 2 ** 31 - 1;

export function sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => (timer = setTimeout(resolve, milliseconds)));
  return until(signal, elapsed).finally(() => clearTimeout(timer));
}

/** Whether a promise that never rejects resolves in time. */
export function settlesWithin(promise: Promise<unknown>, milliseconds: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds, false);
    promise.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
