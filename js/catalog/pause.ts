import { breathe, taskIsLong } from '../async/pace.js';

/** Called between pieces of work. It ends a long task, and throws once the opening is aborted. */
export type Pause = () => Promise<void>;

/** Most headers take less than this in all, and would only be slowed by waiting for a new task. */
const UNPACED_MILLISECONDS = 10;

export function pacer(signal: AbortSignal): Pause {
  const start = performance.now();
  return async () => {
    // Files that are read together resume in the same task, so each looks at the clock again.
    while (taskIsLong() && performance.now() - start > UNPACED_MILLISECONDS) await breathe();
    signal.throwIfAborted();
  };
}
