// The analysis functions, on real weights.
import { ensureRealModels } from '../../tests/real/models.mjs';
import { many } from '../models.mjs';
import { percent, table } from '../report.mjs';

export default async function ({ call, server }) {
  const cases = [
    ['Q4_K, 39 million values', 'gpt2-Q4_K_M.gguf', 'token_embd.weight'],
    ['Q6_K, 39 million', 'gpt2-Q4_K_M.gguf', 'output.weight'],
    ['BF16, 28 million', 'SmolLM2-135M-Instruct.safetensors', 'model.embed_tokens.weight'],
  ];
  const rows = [];
  for (const [label, file, tensor] of cases) {
    server.files[`/${file}`] = { path: `${ensureRealModels()}/${file}` };
    const times = await call('inspect', 'analyse', server.url(`/${file}`), tensor);
    const shares = (time) =>
      `${Math.round(time)} (${percent(times.decode, time)}, ${percent(times.decodeInto, time)})`;
    rows.push([
      label,
      times.decode,
      times.decodeInto,
      shares(times.stats),
      shares(times.histogram),
      times.compare,
      times.tile,
      times.element,
    ]);
  }
  const head = [
    'Tensor',
    'Decode, new',
    'Into `out`',
    '`sliceStats`',
    '`sliceHistogram`',
    '`compareTensors`',
    '`readTile`',
    '`elementAt`',
  ];
  table('Analysis (ms; in brackets, the speed as a share of each way of decoding)', head, rows);

  server.files['/huge.gguf'] = many(320, 'Q4_K', [14336, 4096]);
  server.reset();
  await call('inspect', 'firstTile', server.url('/huge.gguf'), 't.300');
  table(
    'A 512 x 512 tile of a remote model of 10.6 GB, header included',
    ['Requests', 'MB'],
    [[server.log.length, server.bytesSent / 1e6]],
  );
}
