// URL to GPU, as stored: the main job.
import { openModel } from '../../dist/node.js';
import { ensureRealModels } from '../../tests/real/models.mjs';
import { halfModel, many, noStoreOnRequest, quantizedModel, serve } from '../models.mjs';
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
  const { call, server } = session;
  const model = quantizedModel();
  const url = serve(session, 'model.gguf', model);
  server.files['/gpt2.gguf'] = { path: `${ensureRealModels()}/gpt2-Q4_K_M.gguf` };
  const cases = {
    [`Q4_K_M, ${Math.round(model.size / 1e6)} MB, 360 tensors`]: url,
    'The same, served with `no-store`': `${url}?no-store`,
    'GPT-2 Q4_K_M, 113 MB, 149 tensors': server.url('/gpt2.gguf'),
    'One tensor of 285 MB': serve(session, 'one.gguf', many(1, 'Q8_0', [16384, 16384])),
    '20,000 tensors of 2 KB': serve(session, 'tiny.gguf', many(20000, 'F32', [512])),
  };
  server.behaviour = noStoreOnRequest;
  const rows = [];
  for (const [name, source] of Object.entries(cases)) {
    const { ours, peer, drain, upload } = await call('load', 'fromUrl', source);
    rows.push([
      name,
      ours,
      peer,
      ratio(peer, ours),
      drain,
      upload,
      await call('load', 'longestTask', source, 'raw'),
    ]);
  }
  table(
    'URL to GPU, as stored (ms)',
    [
      'Model',
      'Ours',
      '`arrayBuffer()` and upload',
      'Ratio',
      'Only draining',
      'Only uploading',
      'Longest task',
    ],
    rows,
  );

  const half = halfModel();
  const halfUrl = serve(session, 'model.safetensors', half);
  const jax = await call('load', 'againstJax', halfUrl);
  const jaxNoStore = await call('load', 'againstJax', `${halfUrl}?no-store`);
  const cache = await call('load', 'cached', url, await serveForWebLlm(session, server.files['/model.gguf']));
  const slowUrl = serve(session, 'slow.gguf', quantizedModel(13));
  server.reset({ latency: 50, bytesPerSecond: 25e6 });
  const slow = await call('load', 'overSlowLink', slowUrl);
  const versus = (name, ours, peerName, peer) => [name, ours, peerName, peer, ratio(peer, ours)];
  table(
    'Against other loaders (ms)',
    ['Case', 'Ours', 'Peer', 'Its time', 'Ratio'],
    [
      versus(
        `safetensors, ${Math.round(half.size / 1e6)} MB`,
        jax.ours,
        '`@jax-js/loaders` and upload',
        jax.peer,
      ),
      versus('The same, served with `no-store`', jaxNoStore.ours, 'the same', jaxNoStore.peer),
      versus('Warm cache', cache.warm, 'Cache API, `arrayBuffer()`, upload', cache.cacheApi),
      versus('Warm cache', cache.warm, 'web-llm', cache.webLlmWarm),
      versus('First load with caching', cache.first, 'web-llm', cache.webLlmFirst),
      versus('First load with caching', cache.first, 'ours without caching', cache.uncached),
      versus('50 ms latency, 25 MB/s a connection', slow.ours, 'draining one `fetch`', slow.peer),
      versus('First load with caching, on that link', slow.caching, 'ours without caching', slow.ours),
    ],
  );
}
