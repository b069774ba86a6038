// The other sources and outputs, a worker, and a cold start.
import { ensureRealModels } from '../../tests/real/models.mjs';
import { safetensorsFile } from '../../tests/support/writers.mjs';
import { many, quantizedModel, serve } from '../models.mjs';
import { percent, ratio, table } from '../report.mjs';

/** From the import to the first tensor of the demo's sample, in a page that has run nothing. */
async function coldStart({ newPage }, toGPU) {
  const times = [];
  for (let round = 0; round < 7; round++) {
    const page = await newPage();
    const time = await page.evaluate(async (toGPU) => {
      const device = toGPU && (await (await navigator.gpu.requestAdapter()).requestDevice());
      const start = performance.now();
      const model = await (await import('tensorferry')).openModel('/examples/viewer/sample.gguf');
      const [name] = model.tensors.keys();
      await (toGPU ? model.loadTensorToGPU(name, { device, output: 'raw' }) : model.loadTensorToCPU(name));
      return performance.now() - start;
    }, toGPU);
    times.push(time);
    await page.close();
  }
  return times.sort((a, b) => a - b)[3];
}

export default async function (session) {
  const { call, server, wants } = session;
  if (wants('Cold start'))
    table(
      'Cold start: import to first tensor (ms)',
      ['To the CPU', 'To the GPU, as stored'],
      [[await coldStart(session, false), await coldStart(session, true)]],
    );

  const url = serve(session, 'model.gguf', quantizedModel());
  const sources = {};
  if (wants('URL, in a worker')) sources['URL, in a worker'] = await call('interfaces', 'inWorker', url);
  for (const name of ['Response', 'File', 'Bytes'].filter(wants))
    sources[name] = await call('interfaces', 'source', url, name);
  table(
    'Other sources, to the GPU as stored (ms)',
    ['Source', 'Ours', '`arrayBuffer()` and upload', 'Ratio', 'A bare streaming loop'],
    Object.entries(sources).map(([name, { ours, peer, bare }]) => [
      name,
      ours,
      peer,
      ratio(peer, ours),
      bare,
    ]),
  );

  server.files['/gpt2.gguf'] = { path: `${ensureRealModels()}/gpt2-Q4_K_M.gguf` };
  server.files['/smol.safetensors'] = { path: `${ensureRealModels()}/SmolLM2-135M-Instruct.safetensors` };
  const odd = Array.from({ length: 60 }, (_, i) => ({
    name: `t.${i}`,
    dtype: 'BF16',
    shape: [1001, 997 + 2 * i],
  }));
  const models = {
    'GPT-2 Q4_K_M': server.url('/gpt2.gguf'),
    'SmolLM2-135M BF16': server.url('/smol.safetensors'),
    'Odd row lengths, BF16': serve(
      session,
      'odd.safetensors',
      safetensorsFile({ tensors: odd, padded: false }),
    ),
    'One Q8_0 tensor of 128 Mi values': serve(session, 'one.gguf', many(1, 'Q8_0', [8192, 16384])),
    '20,000 Q4_K tensors of 1 Ki values': serve(session, 'tiny.gguf', many(20000, 'Q4_K', [1024])),
  };
  const rows = [];
  for (const [name, source] of Object.entries(models)) {
    if (!wants(name)) continue;
    const results = Object.values(await call('interfaces', 'outputs', source));
    rows.push([name, ...results.flatMap(({ ours, limit }) => [ours, percent(limit, ours)])]);
  }
  const head = ['Model', 'GPU f32', 'Of limit', 'GPU f16', 'Of limit', 'CPU', 'Of limit'];
  table('URL to decoded values (ms), and the speed as a share of only writing the output', head, rows);
}
