import { deleteCache, openModel } from '../../dist/index.js';
import { race } from '../timing.mjs';
import { fresh, ours, tensorsOf, uploadOnly, usual } from './loaders.mjs';

const cached = (url) => ours(url, { open: { cache: true } });
const cold = (run) => ({ before: () => deleteCache(), run });

export async function prefetch(url) {
  const model = await openModel(url, { cache: true });
  await model.prefetch();
  model.close();
}

export async function warm(url, rounds = 7) {
  const tensors = await tensorsOf(url);
  const cache = await caches.open('bench');
  await cache.put(url, await fresh(url));
  await prefetch(url);
  const contenders = {
    ours: () => cached(url),
    cacheApi: () => usual(cache.match(url), tensors),
    upload: () => uploadOnly(tensors.map(({ size }) => size)),
  };
  return race(contenders, rounds).finally(() => caches.delete('bench'));
}

export function first(url, rounds = 7) {
  return race(
    { uncached: () => ours(url), caching: cold(() => cached(url)), prefetch: cold(() => prefetch(url)) },
    rounds,
  );
}

let table;

export async function openTable(url, cache) {
  table?.close();
  await deleteCache();
  table = await openModel(url, { cache });
}

export async function readRows(rowIndices) {
  await table.loadTensorToCPU('t.0', { output: 'raw', rowIndices });
}

export async function warmRows(rowIndices) {
  await table.prefetch();
  // The array is made once, so that the whole table's time is that of reading alone.
  const out = await table.loadTensorToCPU('t.0', { output: 'raw' });
  // After a pause, the disk worker has closed its files.
  const before = () => new Promise((resolve) => setTimeout(resolve, 50));
  const whole = () => table.loadTensorToCPU('t.0', { output: 'raw', out });
  return race({ rows: { before, run: () => readRows(rowIndices) }, whole: { before, run: whole } });
}

export async function load(url) {
  await (await ours(url))();
}

export async function loadCaching(url) {
  await (await cached(url))();
}

export async function empty() {
  await deleteCache();
  globalThis.gc();
}
