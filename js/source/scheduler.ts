// Shares one origin's connections among all the models and calls of a page.

/** A browser opens this many connections to an HTTP/1 origin, and queues further requests out of our sight. */
const BROWSER_CONNECTIONS = 6;
/** A request with no more than this left to read is short: it ends soon, and cannot fill much memory. */
export const SHORT_BYTES = 8 * 2 ** 20;
/** Short requests beyond the browser's six are sent anyway, for HTTP/2, within these bounds. */
const MAX_SHORT_BYTES = 16 * 2 ** 20;
const MAX_REQUESTS = 256;
/** A reply that nobody has read for this long has a reader that is paused, not just busy. */
const IDLE_MILLISECONDS = 400;

/** What the scheduler knows of a request. */
export interface Scheduled {
  /** The bytes that are still to be read. */
  readonly left: number;
  /** Since when nobody has been waiting for its bytes. */
  readonly idleSince: number | undefined;
  /** Whether asking again goes on from where it was, and not from the start of the file. */
  readonly resumable: boolean;
  /** Says that the browser has a connection for it, so that silence from now on is the server's. */
  startClock(): void;
  /** Ends it. Its reader asks again when it needs more. */
  hangUp(): void;
}

/**
 * Whether a request of `length` bytes should be sent beside `open` ones, of which `maxLong` may be long. A long
 * one stops counting as it nears its end, so the next is on its way before the link falls silent.
 */
export function hasRoom(open: Iterable<{ left: number }>, length: number, maxLong: number): boolean {
  let long = 0;
  let short = 0;
  let shortBytes = length;
  for (const { left } of open) {
    if (left > SHORT_BYTES) long++;
    else {
      short++;
      shortBytes += left;
    }
  }
  if (length > SHORT_BYTES) return long < maxLong;
  return long + short <= maxLong || (shortBytes <= MAX_SHORT_BYTES && long + short < MAX_REQUESTS);
}

const schedulers = new Map<string, Scheduler>();

export class Scheduler {
  /** Requests that are yet to be sent, oldest first, each with the way to send it. */
  readonly #waiting = new Map<Scheduled, () => void>();
  readonly #sent = new Set<Scheduled>();
  /** Those sent requests that may be in the browser's own queue. */
  readonly #queued = new Set<Scheduled>();
  #latencies: number[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  static of({ origin }: URL): Scheduler {
    const scheduler = schedulers.get(origin) ?? new Scheduler();
    schedulers.set(origin, scheduler);
    return scheduler;
  }

  /** Milliseconds from a request to its reply, lately; 0 before the first. A busy page only ever adds to it. */
  get latency(): number {
    return this.#latencies.length && Math.min(...this.#latencies);
  }

  /** Takes on the origin that this one redirects to, since a request to either uses a connection there. */
  adopt({ origin }: URL): void {
    if (!schedulers.has(origin)) schedulers.set(origin, this);
  }

  /** Calls `send` once there is room, unless the request is released before. */
  add(request: Scheduled, send: () => void): void {
    this.#waiting.set(request, send);
    this.#trySend(request, send);
    this.#watch();
  }

  answered(request: Scheduled, latency: number): void {
    if (!this.#queued.delete(request)) this.#latencies = [...this.#latencies.slice(-2), latency];
  }

  release(request: Scheduled): void {
    for (const list of [this.#waiting, this.#sent, this.#queued]) list.delete(request);
    this.review();
  }

  /** Sends what there is room for now. */
  review(): void {
    this.#startClocks();
    let refusals = 0;
    for (const [request, send] of this.#waiting) {
      // Short requests may pass long ones, but a long queue is not searched to its end.
      if (!this.#trySend(request, send) && ++refusals > MAX_REQUESTS) break;
    }
    this.#watch();
  }

  #trySend(request: Scheduled, send: () => void): boolean {
    if (!hasRoom(this.#sent, request.left, BROWSER_CONNECTIONS)) return false;
    this.#waiting.delete(request);
    this.#sent.add(request);
    this.#queued.add(request);
    this.#startClocks();
    send();
    return true;
  }

  #startClocks(): void {
    for (const request of this.#queued) {
      if (this.#sent.size - this.#queued.size >= BROWSER_CONNECTIONS) return;
      this.#queued.delete(request);
      request.startClock();
    }
  }

  /** A lone request is in nobody's way, so it needs no timer, which would keep Node running. */
  #watch(): void {
    if (this.#sent.size > 1 && (this.#wanted || [...this.#sent].filter(fillsMemory).length > 1)) {
      this.#timer ??= setTimeout(() => this.#hangUpIdle(), IDLE_MILLISECONDS / 4);
    } else {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
  }

  get #wanted(): boolean {
    return this.#waiting.size + this.#queued.size > 0;
  }

  /**
   * An unread reply holds a connection, and up to 55 MiB of Chromium's read-ahead. So it gives way to a request
   * that waits, and of the long ones only the one that was read last is kept.
   */
  #hangUpIdle(): void {
    this.#timer = undefined;
    const idleSince = ({ idleSince }: Scheduled) => idleSince ?? Infinity;
    const idle = [...this.#sent]
      .filter((request) => idleSince(request) < performance.now() - IDLE_MILLISECONDS)
      .sort((a, b) => idleSince(a) - idleSince(b));
    for (const request of idle.filter(fillsMemory).slice(0, -1)) request.hangUp();
    for (const request of idle) if (this.#wanted) request.hangUp();
    this.#watch();
  }
}

function fillsMemory({ left, resumable }: Scheduled): boolean {
  return left > SHORT_BYTES && resumable;
}
