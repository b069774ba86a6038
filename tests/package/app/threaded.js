import { report } from './report.js';

report(
  (search) =>
    new Promise((resolve, reject) => {
      const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
      worker.onmessage = ({ data }) => (data === 'ready' ? worker.postMessage(search) : resolve(data));
      worker.onerror = ({ message }) => reject(new Error(`The worker failed: ${message}`));
    }),
);
