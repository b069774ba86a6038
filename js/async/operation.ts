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
    const follow = (event: Event) => operation.fail((event.target as AbortSignal).reason);
    for (const parent of parents) parent?.throwIfAborted();
    for (const parent of parents) parent?.addEventListener('abort', follow);
    try {
      return await work(operation);
    } catch (error) {
      operation.fail(error);
      throw operation.signal.reason;
    } finally {
      for (const parent of parents) parent?.removeEventListener('abort', follow);
    }
  }

  fail = (reason: unknown): void => this.#controller.abort(reason);

  /** Waits for something that cannot be aborted, but no longer than the operation lives. */
  until<T>(promise: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const stop = () => reject(this.signal.reason);
      if (this.signal.aborted) stop();
      this.signal.addEventListener('abort', stop);
      promise.then(resolve, reject).finally(() => this.signal.removeEventListener('abort', stop));
    });
  }
}
