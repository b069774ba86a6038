// Scanning and diffing whole models, beside decoding them into `out`.

import { diffModels, scanModel } from '../../dist/inspect.js';
import { memoryStats, openModel } from '../../dist/node.js';
import { ensureJudgedModels } from '../../tests/real/judged.mjs';
import { judge } from '../page/scan.mjs';
import { percent, table } from '../report.mjs';

const GPT2 = ['gpt2-F32.gguf', 'gpt2-Q4_K_M.gguf'];
const SMOLLM = Array(2).fill('SmolLM2-135M-Instruct.safetensors');
const PAIRS = {
  'GPT-2, F32 and Q4_K_M': GPT2,
  'GPT-2, Q4_K_M twice': [GPT2[1], GPT2[1]],
  'SmolLM2, BF16 twice': SMOLLM,
};

function speedRow(label, { decodeA, decodeB, scan, diff, longest }) {
  const both = decodeA + decodeB;
  return [label, decodeB, scan, percent(decodeB, scan), both, diff, percent(both, diff), longest];
}

/** The requests and megabytes that `work` costs each of GPT-2's two files. */
async function traffic(server, work) {
  const models = await Promise.all(GPT2.map((file) => openModel(server.url(`/${file}`))));
  await server.idle();
  server.reset();
  await work(models);
  return GPT2.flatMap((file) => {
    const requests = server.log.filter(({ path }) => path === `/${file}`);
    return [requests.length, requests.reduce((sum, { bytesSent }) => sum + bytesSent, 0) / 1e6];
  });
}

export default async function ({ call, server }) {
  const folder = ensureJudgedModels();
  const rows = [];
  for (const [label, files] of Object.entries(PAIRS)) {
    for (const file of files) server.files[`/${file}`] = { path: `${folder}/${file}` };
    const models = await Promise.all(files.map((file) => openModel(`${folder}/${file}`)));
    rows.push(speedRow(`${label}; Node, paths`, await judge(...models)));
    const urls = files.map((file) => server.url(`/${file}`));
    rows.push(speedRow(`${label}; Chromium, Files`, await call('scan', 'judgeInPage', urls, true)));
    if (files !== GPT2)
      rows.push(speedRow(`${label}; Chromium, bytes`, await call('scan', 'judgeInPage', urls, false)));
  }
  table(
    'A scan of the second model, and a diff of both, beside decoding into `out` (ms)',
    ['Models', 'Decode one', 'Scan', 'Speed', 'Decode both', 'Diff', 'Speed', 'Longest task'],
    rows,
  );

  const load = async (model) => {
    for await (const _tensor of model.streamToCPU({ output: 'raw' }));
  };
  const each = (work) => async (models) => {
    for (const model of models) await work(model);
  };
  table(
    "GPT-2's two files, whose tensors are in different orders, over HTTP",
    ['Call', 'F32: requests', 'MB', 'Q4_K_M: requests', 'MB'],
    [
      ['A load of each', ...(await traffic(server, each(load)))],
      ['A scan of each', ...(await traffic(server, each(scanModel)))],
      ['A diff', ...(await traffic(server, (models) => diffModels(...models)))],
    ],
  );
  console.log(`\nThe WebAssembly heap grew to ${Math.round(memoryStats().heapBytes / 2 ** 20)} MiB.`);
}
