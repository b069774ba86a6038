// URL to GPU, as stored: the main job.
import { openModel } from '../../dist/node.js';
import { ensureRealModels } from '../../tests/real/models.mjs';
import { halfModel, many, quantizedModel, serve } from '../models.mjs';
import { ratio, table } from '../report.mjs';

/** Serves the same bytes as web-llm stores them: shards of about 32 MB, and a list of their records. */
async function serveForWebLlm({ server }, bytes) {
  const shards = [];
  for (const { name, offset, size } of (await openModel(bytes)).tensors.values()) {
    if (!(shards.at(-1)?.nbytes + size <= 32e6)) {
      shards.push({ dataPath: `shard_${shards.length}.bin`, start: offset, records: [] });
    }
    const shard = shards.at(-1);
    shard.records.push({
      name,
      shape: [size / 4],
      dtype: 'uint32',
      format: 'raw',
      nbytes: size,
      byteOffset: offset - shard.start,
    });
    shard.nbytes = offset + size - shard.start;
  }
  for (const { dataPath, start, nbytes } of shards)
    server.files[`/mlc/${dataPath}`] = bytes.subarray(start, start + nbytes);
  server.files['/mlc/tensor-cache.json'] = JSON.stringify({ records: shards });
  return server.url('/mlc/');
}

export default async function (session) {
  const { call, server, wants } = session;
  const megabytes = ({ size }) => `${Math.round(size / 1e6)} MB`;
  const models = [quantizedModel(), quantizedModel(13), halfModel(), halfModel(13)];
  const cases = {
    ...Object.fromEntries(
      models.map((file, i) => [
        `${i < 2 ? 'GGUF Q4_K_M' : 'safetensors F16'}, ${megabytes(file)}`,
        () => file.bytes(),
      ]),
    ),
    'GPT-2 Q4_K_M, 113 MB': () => ({ path: `${ensureRealModels()}/gpt2-Q4_K_M.gguf` }),
    'One tensor of 285 MB': () => many(1, 'Q8_0', [16384, 16384]).bytes(),
    '20,000 tensors of 2 KB': () => many(20000, 'F32', [512]).bytes(),
  };
  const rows = [];
  const url = server.url('/model');
  for (const [name, content] of Object.entries(cases)) {
    if (!wants(name)) continue;
    server.files['/model'] = content();
    const { ours, peer, drain, bare } = await call('load', 'fromUrl', url);
    rows.push([
      name,
      ours,
      peer,
      ratio(peer, ours),
      drain,
      bare,
      await call('load', 'longestTask', url, 'raw'),
    ]);
  }
  const head = [
    'Model',
    'Ours',
    '`arrayBuffer()` and upload',
    'Ratio',
    'Only draining',
    'A bare streaming loop',
    'Longest task',
  ];
  table('URL to GPU over loopback, as stored (ms)', head, rows);

  if (!wants('Other loaders')) return;
  const jax = await call('load', 'againstJax', serve(session, 'model', models[2]));
  serve(session, 'model', models[0]);
  const cache = await call(
    'load',
    'againstWebLlm',
    url,
    await serveForWebLlm(session, server.files['/model']),
  );
  const versus = (name, ours, peerName, peer) => [name, ours, peerName, peer, ratio(peer, ours)];
  table(
    'Other loaders (ms)',
    ['Case', 'Ours', 'Peer', 'Its time', 'Ratio'],
    [
      versus(`safetensors, ${megabytes(models[2])}`, jax.ours, '`@jax-js/loaders` and upload', jax.peer),
      versus('Warm cache', cache.warm, 'web-llm', cache.webLlmWarm),
      versus('First load with caching', cache.first, 'web-llm', cache.webLlmFirst),
    ],
  );
}
