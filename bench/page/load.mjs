import { safetensors } from '../../build/bench/peers.js';
import { deleteCache, openModel } from '../../dist/index.js';
import { race } from '../timing.mjs';
import { device, finish, upload } from './device.mjs';
import { bareLoop, drain, fresh, ours, tensorsOf, usual } from './loaders.mjs';
import { clearWebLlmCache, webLlm } from './web-llm.mjs';

export async function fromUrl(url, rounds = 5) {
  const tensors = await tensorsOf(url);
  const contenders = {
    ours: () => ours(url),
    peer: () => usual(fresh(url), tensors),
    drain: async () => drain((await fresh(url)).body),
    bare: async () => bareLoop((await fresh(url)).body),
  };
  return race(contenders, rounds);
}

export function againstJax(url) {
  const peer = async () => {
    const { tensors } = safetensors.parse(await (await fresh(url)).arrayBuffer());
    return finish(Object.values(tensors).map(({ data }) => upload(data)));
  };
  return race({ ours: () => ours(url), peer, drain: async () => drain((await fresh(url)).body) }, 7);
}

export function againstWebLlm(url, webLlmFolder) {
  const withCache = () => ours(url, { open: { cache: true } });
  return race(
    {
      first: { before: () => deleteCache(), run: withCache },
      warm: withCache,
      webLlmFirst: { before: clearWebLlmCache, run: () => webLlm(webLlmFolder) },
      webLlmWarm: () => webLlm(webLlmFolder),
    },
    3,
  );
}

/** The longest time for which the main thread ran without a break, from open to loaded. */
export async function longestTask(url, output) {
  let last = performance.now();
  let longest = 0;
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }, 1);
  const model = await openModel(url);
  const weights = await model.loadToGPU({ device, output });
  await new Promise((resolve) => setTimeout(resolve, 5));
  clearInterval(timer);
  weights.destroy();
  return longest;
}
