import type { Link } from './link.js';

/** With less latency than this, the link may be so fast that one connection beats several. */
const NEAR_MILLISECONDS = 20;
const FAST_BYTES_A_MILLISECOND = 150_000;
/** How much longer than that speed explains a reader waits before it gets more lanes; and after it has fallen behind. */
const GRACE_MILLISECONDS = 40;
const LATER_GRACE_MILLISECONDS = 300;
/** A reader that falls behind again within this time is slower than the link. */
const RELAPSE_MILLISECONDS = 3000;
/** Speed in the past does not excuse a wait for longer than this. */
const MAX_CREDIT_MILLISECONDS = 200;

/** How many long stretches a transfer reads at once: more while the reader waits for the link, fewer once it lags. */
export class Width {
  lanes: number;
  #laggedAt = -Infinity;
  /** The time that the reader has waited, less what a fast link would have taken. */
  #excess = 0;
  #waitingSince: number | undefined = performance.now();

  constructor(readonly link: Link) {
    this.lanes = link.remote && link.latency < NEAR_MILLISECONDS ? 1 : link.lanes;
  }

  received(bytes: number): void {
    this.#account();
    this.#waitingSince = undefined;
    this.#excess = Math.max(this.#excess - bytes / FAST_BYTES_A_MILLISECOND, -MAX_CREDIT_MILLISECONDS);
  }

  /** Says that the reader has used all that has come, and whether lanes were hung up before it had. */
  waiting(lagged: boolean): void {
    const now = performance.now();
    this.#waitingSince ??= now;
    if (!lagged) return;
    // One pause says little about a reader's speed.
    if (now < this.#laggedAt + RELAPSE_MILLISECONDS + 2 * this.link.latency)
      this.lanes = Math.max(this.lanes >> 1, 1);
    this.#laggedAt = now;
    this.#excess = 0;
  }

  widenIfSlow(): void {
    this.#account();
    const hasLagged = this.#laggedAt > -Infinity;
    if (this.#excess < (hasLagged ? LATER_GRACE_MILLISECONDS + this.link.latency : GRACE_MILLISECONDS))
      return;
    this.lanes = Math.min(hasLagged ? this.lanes + 1 : Infinity, this.link.lanes);
    this.#excess = 0;
  }

  #account(): void {
    if (this.#waitingSince === undefined) return;
    const now = performance.now();
    this.#excess += now - this.#waitingSince;
    this.#waitingSince = now;
  }
}
