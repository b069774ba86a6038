import { openModel } from '../../dist/index.js';
import {
  compareTensors,
  elementAt,
  readTile,
  sliceHistogram,
  sliceStats,
  tensorLayout,
} from '../../dist/inspect.js';
import { race } from '../timing.mjs';

/** Each call gets a newly opened model, so that no result comes from the cache of statistics. */
export async function analyse(url, name) {
  const bytes = await (await fetch(url)).arrayBuffer();
  let model = await openModel(bytes);
  const { width, height } = tensorLayout(model.tensors.get(name));
  const out = new Float32Array(width * height);
  const on = (run) => ({ before: async () => (model = await openModel(bytes)), run });
  return race({
    decode: on(() => model.loadTensorToCPU(name)),
    decodeInto: on(() => model.loadTensorToCPU(name, { out })),
    stats: on(() => sliceStats(model, name)),
    histogram: on(() => sliceHistogram(model, name, { range: [-0.3, 0.3] })),
    compare: on(() => compareTensors(model, model, name)),
    tile: on(() => readTile(model, name, { width: 512, height: 512 })),
    element: on(() => elementAt(model, name, { x: 5, y: 5 })),
  });
}

export async function firstTile(url, name) {
  await readTile(await openModel(url), name, { width: 512, height: 512 });
}
