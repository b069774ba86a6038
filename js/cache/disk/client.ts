// The page's way to the disk service.
import workerText from 'bundled:./worker.ts';
import type { Answer, Request, Task } from './service.js';
import type { Place } from './volume.js';

type Send = (request: Request) => void;

/** Answers come in the order of their requests. */
const waiting: ((answer: Answer) => void)[] = [];
const receive = (answer: Answer) => waiting.shift()?.(answer);
let connection: Promise<Send> | undefined;

/** Rejects where a content security policy forbids the worker. */
function startWorker(): Promise<Send> {
  return new Promise((resolve, reject) => {
    const worker = new Worker(URL.createObjectURL(new Blob([workerText], { type: 'text/javascript' })));
    worker.onerror = (event) => {
      event.preventDefault();
      reject(event);
    };
    worker.onmessage = () => {
      worker.onmessage = ({ data }) => receive(data);
      // Not through a `MessagePort`, since Chromium copies the buffers that are transferred through one.
      resolve((request) => worker.postMessage(request, 'buffer' in request ? [request.buffer] : []));
    };
  });
}

async function startInPage(): Promise<Send> {
  const { DiskService, pageAccess } = await import('./service.js');
  const service = new DiskService(pageAccess, receive);
  return (request) => service.send(request);
}

/** Starts the service ahead of the first request. */
export function connect(): Promise<Send> {
  connection ??= startWorker().catch(startInPage);
  return connection;
}

/** The task's buffer is the service's until the answer brings it back. Never rejects. */
export function ask(place: Place, task: Task): Promise<Answer> {
  return connect().then(
    (send) =>
      new Promise((resolve) => {
        send({ ...task, place });
        waiting.push(resolve);
      }),
    (error) => ({ ...task, failure: error.name }),
  );
}

/** Has the service let go of the cache's lock, once it has answered what it was asked so far. */
export function askToUnlock(): void {
  connection?.then((send) => send({ kind: 'unlock' })).catch(() => {});
}
