import { openModel } from '../../dist/index.js';
import { race } from '../timing.mjs';
import { device, finish, USAGE } from './device.mjs';
import { drain, fresh, ours, oursToCPU, tensorsOf, uploadOnly, usual } from './loaders.mjs';

export async function tiny(url) {
  const tensors = await tensorsOf(url);
  return race({
    plain: () => ours(url),
    pack: () => ours(url, { pack: true }),
    peer: () => usual(fresh(url), tensors),
  });
}

/** The weights of each kind, across the layers. */
function fusionsOf(tensors) {
  const kindOf = ({ name, dtype }) => `${name.replace(/\d+/, 'all')} ${dtype}`;
  const kinds = Object.entries(Object.groupBy(tensors, kindOf)).filter(([, members]) => members.length > 1);
  return Object.fromEntries(kinds.map(([kind, members]) => [kind, members.map(({ name }) => name)]));
}

/** The milliseconds and the requests of each way to place a model. */
export async function placed(url) {
  const fuse = fusionsOf(await tensorsOf(url));
  const requests = {};
  const counted = (name, configure) => async () => {
    requests[name] = 0;
    const model = await openModel(url, { fetch: (...args) => ++requests[name] && fetch(...args) });
    const { arena, ...config } = configure(model);
    const weights = await model.loadToGPU({ device, output: 'raw', ...config });
    model.close();
    return finish(arena ? [arena] : [weights]);
  };
  const intoArena = (model) => {
    const size = model.plan({ output: 'raw', pack: true }).gpuBytes;
    const buffer = device.createBuffer({ size, usage: USAGE });
    let end = 0;
    const target = (_tensor, _role, { byteLength }) => {
      const offset = Math.ceil(end / 256) * 256;
      end = offset + byteLength;
      return { buffer, offset };
    };
    return { arena: buffer, target };
  };
  const contenders = {
    plain: counted('plain', () => ({})),
    pack: counted('pack', () => ({ pack: true })),
    target: counted('target', intoArena),
    fuse: counted('fuse', () => ({ fuse })),
  };
  return { times: await race(contenders, 7), requests };
}

/** Decoded outputs, each beside downloading the file and writing as many bytes, with nothing decoded. */
export async function decoded(url) {
  const counts = (await tensorsOf(url)).map(({ shape }) => shape.reduce((a, b) => a * b, 1));
  const download = async () => drain((await fresh(url)).body);
  const fill = async () => {
    await download();
    for (const count of counts) new Float32Array(count).fill(1);
  };
  const upload = async () =>
    (await Promise.all([uploadOnly(counts.map((count) => 2 * count)), download()]))[0];
  return race(
    { cpu: () => oursToCPU(url), cpuLimit: fill, f16: () => ours(url, { output: 'f16' }), f16Limit: upload },
    3,
  );
}

/** A model that is already in memory, beside one `writeBuffer` for each tensor. */
export async function inMemory(url) {
  const bytes = await (await fetch(url)).arrayBuffer();
  const tensors = await tensorsOf(url);
  return race({ ours: () => ours(bytes), peer: () => usual({ arrayBuffer: () => bytes }, tensors) }, 3);
}
