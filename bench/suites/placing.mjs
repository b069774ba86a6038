// pack, target and fuse; many tiny tensors; and decoded outputs beside a limit that includes the download.
import { readFileSync } from 'node:fs';
import { ensureRealModels } from '../../tests/real/models.mjs';
import { many, quantizedModel, serve } from '../models.mjs';
import { percent, ratio, table } from '../report.mjs';

export async function tiny(session) {
  const url = serve(session, 'tiny.gguf', many(20000, 'F32', [512]));
  const { plain, pack, peer } = await session.call('placing', 'tiny', url);
  table(
    '20,000 tensors of 2 KB, from a URL to the GPU (ms)',
    ['Config', 'Ours', '`arrayBuffer()` and an upload for each', 'Ratio'],
    [
      ['A buffer for each', plain, peer, ratio(peer, plain)],
      ['`pack`', pack, peer, ratio(peer, pack)],
    ],
  );
}

export async function placed({ server, call }) {
  server.files['/real.gguf'] = readFileSync(`${ensureRealModels()}/gpt2-Q4_K_M.gguf`);
  const { times, requests } = await call('placing', 'placed', server.url('/real.gguf'));
  table(
    'Placing GPT-2 Q4_K_M, from a URL',
    ['Config', 'ms', "Against a plain load's time", 'Requests'],
    Object.entries(times).map(([name, time]) => [name, time, ratio(time, times.plain), `${requests[name]}`]),
  );
}

export async function decoded(session) {
  const models = {
    'Q4_K_M of 76 MB': quantizedModel(10),
    'One Q8_0 tensor of 64 Mi values': many(1, 'Q8_0', [4096, 16384]),
    '20,000 Q4_K tensors of 1 Ki values': many(20000, 'Q4_K', [1024]),
  };
  const rows = [];
  for (const [name, file] of Object.entries(models)) {
    const { cpu, cpuLimit, f16, f16Limit } = await session.call(
      'placing',
      'decoded',
      serve(session, 'decoded.gguf', file),
    );
    rows.push([name, cpu, percent(cpuLimit, cpu), f16, percent(f16Limit, f16)]);
  }
  table(
    'Decoding from a URL, beside downloading and writing as many bytes (ms)',
    ['Model', 'To CPU arrays', 'Of limit', 'To f16 on the GPU', 'Of limit'],
    rows,
  );
}

export default async function (session) {
  for (const part of [tiny, placed, decoded]) await part(session);
}
