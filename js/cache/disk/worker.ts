// The disk worker. The build bundles it into a text, so that no user's bundler has to find its file.
import { workerAccess } from './files.js';
import { DiskService } from './service.js';

const service = new DiskService(workerAccess, (answer) =>
  postMessage(answer, { transfer: answer.buffer ? [answer.buffer] : [] }),
);
addEventListener('message', ({ data }) => service.send(data));
postMessage('started');
