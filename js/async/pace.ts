// Keeps our tasks short. The clock is shared, because awaiting one load after another stays in one task.
const TASK_MILLISECONDS = 10;

let taskStart = 0;
let nextTask: Promise<void> | undefined;

export function taskIsLong(): boolean {
  return performance.now() - taskStart > TASK_MILLISECONDS;
}

/** Resolves in a new task. A message, unlike a timer, is not delayed in a background tab. */
export function breathe(): Promise<void> {
  nextTask ??= new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      nextTask = undefined;
      taskStart = performance.now();
      resolve();
    };
    port2.postMessage(0);
  });
  return nextTask;
}
