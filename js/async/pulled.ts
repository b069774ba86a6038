/** Offers an item, and resolves once it is taken. `take` runs at that moment, and may refuse by throwing. */
export type Offer<T> = (take: () => T) => Promise<void>;

/** Turns a producer into an iterator that holds it back. Leaving the loop early stops the producer. */
export async function* pulled<T>(
  produce: (offer: Offer<T>, stop: AbortSignal) => Promise<unknown>,
): AsyncGenerator<T, void> {
  const offers: (() => T)[] = [];
  const stop = new AbortController();
  let wake = () => {};
  let ended = false;
  const offer: Offer<T> = (take) =>
    new Promise((resolve) => {
      offers.push(() => {
        resolve();
        return take();
      });
      wake();
    });
  const produced = produce(offer, stop.signal).finally(() => {
    ended = true;
    wake();
  });
  const cleanedUp = produced.catch(() => {});
  try {
    while (!ended) {
      const next = offers.shift();
      if (next) yield next();
      else await new Promise<void>((resolve) => (wake = resolve));
    }
    await produced;
  } finally {
    stop.abort();
    await cleanedUp;
  }
}
