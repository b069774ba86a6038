import { onAbort, until } from './abort.js';

/** One call's lifetime: it ends early when any parent signal aborts, or when any of its parts fails. */
export class Operation {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;

  /** Runs `work`, and reports the first failure rather than those that followed from it. */
  static async run<T>(
    parents: (AbortSignal | undefined)[],
    work: (operation: Operation) => Promise<T>,
  ): Promise<T> {
    const operation = new Operation();
    for (const parent of parents) parent?.throwIfAborted();
    const followed = parents.map((parent) => parent && onAbort(parent, operation.fail));
    try {
      return await work(operation);
    } catch (error) {
      operation.fail(error);
      throw operation.signal.reason;
    } finally {
      for (const unfollow of followed) unfollow?.();
    }
  }

  fail = (reason: unknown): void => this.#controller.abort(reason);

  /** Waits for something that cannot be aborted, but no longer than the operation lives. */
  until<T>(promise: Promise<T>): Promise<T> {
    return until(this.signal, promise);
  }
}
