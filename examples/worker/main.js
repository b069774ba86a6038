const worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });

worker.onmessage = ({ data: { progress, status } }) => {
  if (status) document.querySelector('[role=status]').textContent = status;
  else document.querySelector('progress').value = progress;
};
worker.postMessage(new URL('../viewer/sample.gguf', import.meta.url).href);
