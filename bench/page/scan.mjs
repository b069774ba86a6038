// A scan and a diff beside decoding the same models. It runs in Node and in the browser.
import { diffModels, scanModel } from '../../dist/inspect.js';
import { race } from '../timing.mjs';

const countOf = ({ shape }) => shape.reduce((a, b) => a * b, 1);

/** Decodes each tensor into one array that is already there. */
function decoder(model) {
  const tensors = [...model.tensors.values()];
  const out = new Float32Array(Math.max(...tensors.map(countOf)));
  return async () => {
    for (const tensor of tensors)
      await model.loadTensorToCPU(tensor.name, { output: 'f32', out: out.subarray(0, countOf(tensor)) });
  };
}

/** The longest time for which `work` keeps a timer from firing. */
async function longestTask(work) {
  let longest = 0;
  let last = performance.now();
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  await work();
  tick();
  clearInterval(timer);
  return longest;
}

export async function judge(a, b, rounds = 3) {
  const scan = () => scanModel(b);
  const diff = () => diffModels(a, b);
  const times = await race({ decodeA: decoder(a), decodeB: decoder(b), scan, diff }, rounds);
  return { ...times, longest: await longestTask(() => scan().then(diff)) };
}

/** The same for files that a page holds as a visitor's would be: as Files, or as bytes. */
export async function judgeInPage(urls, asFiles) {
  const { openModel } = await import('../../dist/index.js');
  const open = async (url) => {
    const reply = await fetch(url);
    return openModel(asFiles ? new File([await reply.blob()], 'model') : await reply.arrayBuffer());
  };
  const opened = new Map([...new Set(urls)].map((url) => [url, open(url)]));
  return judge(...(await Promise.all(urls.map((url) => opened.get(url)))));
}
