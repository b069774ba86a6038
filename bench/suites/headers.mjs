// Opening headers. BENCH_VOCABULARY names another GGUF file to parse.
import { basename } from 'node:path';
import { ensureRealModels } from '../../tests/real/models.mjs';
import { ggufFile, safetensorsFile } from '../../tests/support/writers.mjs';
import { serve } from '../models.mjs';
import { ratio, table } from '../report.mjs';

/** An index of `count` entries over 50 shards. */
function serveIndex(session, count) {
  const weightMap = {};
  for (let shard = 0; shard < 50; shard++) {
    const file = `${count}-${shard}.safetensors`;
    const tensors = Array.from({ length: count / 50 }, (_, i) => ({
      name: `model.layers.${shard}.mlp.experts.${i}.up_proj.weight`,
      dtype: 'BF16',
      shape: [2, 2],
    }));
    for (const { name } of tensors) weightMap[name] = file;
    serve(session, file, safetensorsFile({ tensors }));
  }
  session.server.files[`/${count}.json`] = JSON.stringify({ weight_map: weightMap });
  return session.server.url(`/${count}.json`);
}

/** A header of about 10 MB in each format, and of a quantized checkpoint, by name. */
function serveLargeHeaders(session) {
  const stems = (count) =>
    Array.from({ length: count }, (_, i) => `model.layers.${i >> 8}.mlp.experts.${i & 255}.up_proj`);
  const plain = (count) =>
    stems(count).map((stem) => ({ name: `${stem}.weight`, dtype: 'F32', shape: [2, 4] }));
  const scaled = stems(42_000).flatMap((stem) => [
    { name: `${stem}.weight`, dtype: 'F8_E4M3', shape: [2, 4] },
    { name: `${stem}.weight_scale`, dtype: 'F32', shape: [1] },
  ]);
  const located = plain(80_000).map(({ name, ...rest }, i) => [
    name,
    { ...rest, shard: 0, offset: 32 * i, size: 32 },
  ]);
  session.server.files['/manifest.json'] = JSON.stringify({
    shards: [{ filename: 'shard.bin', size: 32 * located.length }],
    tensors: Object.fromEntries(located),
  });
  return {
    safetensors: serve(session, 'plain.safetensors', safetensorsFile({ tensors: plain(88_000) })),
    'safetensors, FP8 with scales': serve(session, 'fp8.safetensors', safetensorsFile({ tensors: scaled })),
    GGUF: serve(session, 'many.gguf', ggufFile({ tensors: plain(115_000) })),
    Manifest: session.server.url('/manifest.json'),
    'Index and 50 shards': serveIndex(session, 55_000),
  };
}

export default async function (session) {
  const { call, server } = session;
  const rows = [];
  for (const path of [`${ensureRealModels()}/gpt2-Q4_K_M.gguf`, process.env.BENCH_VOCABULARY].filter(
    Boolean,
  )) {
    server.files[`/${basename(path)}`] = { path };
    const { ours, withTokens, hyllama, huggingFace } = await call(
      'headers',
      'parsers',
      server.url(`/${basename(path)}`),
    );
    const best = Math.min(hyllama, huggingFace);
    rows.push([
      basename(path),
      ours,
      withTokens,
      hyllama,
      huggingFace,
      ratio(best, ours),
      ratio(best, withTokens),
    ]);
  }
  const head = [
    'File',
    'Ours',
    'With tokens',
    'hyllama',
    '`@huggingface/gguf`',
    'Ratio to the best',
    'With tokens',
  ];
  table('Opening a GGUF header (ms)', head, rows);

  const small = await call('headers', 'open', serveIndex(session, 50_000));
  const large = await call('headers', 'open', serveIndex(session, 500_000));
  const tokens = Array.from({ length: 800_000 }, (_, i) => `token ${i}`);
  const url = serve(session, 'big.gguf', ggufFile({ metadata: [['tokens', 'array', ['string', tokens]]] }));
  server.reset();
  await session.page.evaluate(
    async (url) => (await (await import('tensorferry')).openModel(url)).close(),
    url,
  );
  table(
    'Large headers',
    ['Index of 50,000 (ms)', 'Of 500,000', 'Ratio', 'Requests for a 16 MB GGUF header'],
    [[small.ours, large.ours, ratio(large.ours, small.ours), server.log.length]],
  );

  const tasks = [];
  for (const [name, url] of Object.entries(serveLargeHeaders(session))) {
    const { longest, whole } = await call('headers', 'longestTask', url);
    tasks.push([name, longest, whole]);
  }
  table('Opening a header of 10 MB (ms)', ['Format', 'Longest task', 'In all'], tasks);
}
