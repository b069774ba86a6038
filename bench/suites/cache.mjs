// The cache: warm loads, what storing costs, single rows, and `prefetch`.
import { HUB_LINKS } from '../links.mjs';
import { halfModel, many, quantizedModel, serve } from '../models.mjs';
import { watchPageMemory } from '../page-memory.mjs';
import { ratio, table } from '../report.mjs';

const ROW_BYTES = 4096;
const ROW_COUNT = 122_000;
const MIB = 2 ** 20;

async function warmLoads({ call }, urls) {
  const rows = [];
  for (const [name, url] of Object.entries(urls)) {
    const { ours, cacheApi, upload } = await call('cache', 'warm', url);
    rows.push([name, ours, cacheApi, ratio(cacheApi, ours), upload]);
  }
  table(
    'From a warm cache to the GPU (ms)',
    ['Model', 'Ours', 'Cache API, `arrayBuffer()`, upload', 'Ratio', 'Only uploading'],
    rows,
  );
}

async function firstLoads({ call, server }, large, small) {
  const rows = [];
  for (const [name, link] of Object.entries({ Loopback: undefined, ...HUB_LINKS })) {
    server.reset(link);
    const { uncached, caching, prefetch } = await call('cache', 'first', link ? small : large, link ? 1 : 7);
    rows.push([
      `${name}; ${link ? 100 : 302} MB`,
      uncached,
      caching,
      ratio(caching, uncached),
      prefetch,
      ratio(prefetch, uncached),
    ]);
  }
  table('A first load (ms)', ['Link', 'Without the cache', 'With it', 'Ratio', '`prefetch`', 'Ratio'], rows);
}

async function memory({ call, server }, url) {
  server.reset(Object.values(HUB_LINKS)[0]);
  const growth = async (name) => {
    await call('cache', 'empty');
    const { before, peak } = await watchPageMemory(() => call('cache', name, url));
    return (peak - before) / MIB;
  };
  const row = [
    '302 MB at 110 MB/s',
    await growth('load'),
    await growth('loadCaching'),
    await growth('prefetch'),
  ];
  table('Page growth (MiB)', ['Case', 'Load', 'Load with the cache', '`prefetch`'], [row]);
}

async function scatteredRows(session) {
  const { call, server } = session;
  server.files['/table.gguf'] = many(1, 'F16', [ROW_COUNT, ROW_BYTES / 2]);
  const indices = Array.from({ length: 64 }, (_, i) => ((i + 1) * 48_271) % ROW_COUNT);
  const rows = [];
  for (const cache of [false, true]) {
    server.reset();
    await call('cache', 'openTable', server.url('/table.gguf'), cache);
    server.reset({ latency: 100 });
    const start = performance.now();
    await call('cache', 'readRows', indices);
    rows.push([
      cache ? 'Cold cache' : 'No cache',
      performance.now() - start,
      server.log.length,
      server.bytesSent / 1024,
    ]);
  }
  const title = `64 scattered rows of a 500 MB table, ${(64 * ROW_BYTES) / 1024} KiB in all`;
  table(`${title}, over HTTP/1.1 with 100 ms of latency`, ['Case', 'ms', 'Requests', 'KiB downloaded'], rows);
  server.reset();
  const { rows: some, whole } = await call('cache', 'warmRows', indices);
  const share = `${((100 * some) / whole).toFixed(1)}%`;
  table(
    'The same from a warm cache (ms)',
    ['Case', 'The rows', 'The table', 'Share'],
    [['Into an array', some, whole, share]],
  );
}

export default async function (session) {
  const large = serve(session, 'model.gguf', quantizedModel());
  const small = serve(session, 'small.gguf', quantizedModel(13));
  const half = halfModel();
  await warmLoads(session, {
    'Q4_K_M, 302 MB': large,
    'Q4_K_M, 100 MB': small,
    [`safetensors, ${Math.round(half.size / 1e6)} MB`]: serve(session, 'model.safetensors', half),
  });
  await firstLoads(session, large, small);
  await memory(session, large);
  await scatteredRows(session);
}
