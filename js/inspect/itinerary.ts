// The order in which a second model is read, so as to keep beside a first that is read front to back.
//
// While both have given the same number of values, each holds as many that wait for their partners as the other
// does. So it is enough to bound the values that the follower has read and the leader has yet to reach.

/** A tensor, in the terms of the leader's pass. */
export interface Stop {
  /** How many values the leader reads before this tensor's. */
  readonly start: number;
  readonly count: number;
}

/** A tensor of at most this share of the budget may be held however long its partner takes. */
const SMALL_SHARE = 1 / 64;

/** The values that are held for the leader, in tensors that it has not finished. */
class Held {
  #stops: Stop[] = [];
  #values = 0;
  #nextRelease = 0;

  constructor(readonly budget: number) {}

  /** Holds `stop` if it may be read when both have read `position` values. */
  admit(stop: Stop, position: number): boolean {
    const early = stop.start - position;
    if (early > this.budget && stop.count > this.budget * SMALL_SHARE) return false;
    const values = Math.min(stop.count, Math.max(early, 0));
    if (this.#values + values > this.budget) this.#release(position);
    if (values && this.#values + values > this.budget) return false;
    if (values) this.#stops.push(stop);
    this.#values += values;
    return true;
  }

  /** Forgets what the leader has passed. That walks the whole list, so it is done only now and then. */
  #release(position: number): void {
    if (position < this.#nextRelease) return;
    this.#nextRelease = position + this.budget * SMALL_SHARE;
    this.#stops = this.#stops.filter(({ start, count }) => start + count > position);
    this.#values = this.#stops.reduce(
      (sum, { start, count }) => sum + Math.min(count, start + count - position),
      0,
    );
  }
}

/**
 * Cuts the follower's tensors, given in the order of its files, into legs of neighbours, and orders the legs so
 * that at most `budget` values are held. Files in the same order, or nearly so, make one leg.
 */
export function planLegs<S extends Stop>(stops: readonly S[], budget: number): S[][] {
  const byNeed = stops.map((_, index) => index).sort((a, b) => (stops[a] as S).start - (stops[b] as S).start);
  const unread: (S | undefined)[] = [...stops];
  const held = new Held(budget);
  const legs: S[][] = [];
  let position = 0;
  for (const needed of byNeed) {
    while (unread[needed]) {
      // The leg starts as far before the tensor that is needed next as the budget allows.
      let at = needed;
      let room = budget / 2;
      for (let before = unread[at - 1]; before; before = unread[--at - 1]) {
        room -= before.count;
        if (room < 0 || (before.start - position > budget && before.count > budget * SMALL_SHARE)) break;
      }
      while (!held.admit(unread[at] as S, position)) at++;
      const leg: S[] = [];
      for (let stop = unread[at]; stop && (!leg.length || held.admit(stop, position)); stop = unread[++at]) {
        leg.push(stop);
        unread[at] = undefined;
        position += stop.count;
      }
      legs.push(leg);
    }
  }
  return legs;
}
