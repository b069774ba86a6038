// Links of every speed and latency, against one plain `fetch` that does nothing with the bytes.
import { startServer } from '../../tests/support/server.mjs';
import { cheaply, quantizedModel } from '../models.mjs';
import { table } from '../report.mjs';

/** Each link gets a model that takes it about three seconds. */
const LAYERS_BY_SPEED = { 5: 2, 25: 10, 110: 44 };
const LATENCIES = [10, 100, 600];

export default async function ({ call, wants }) {
  const rows = [];
  for (const [speed, layers] of Object.entries(LAYERS_BY_SPEED)) {
    const files = { '/model.gguf': cheaply(quantizedModel(layers)) };
    for (const latency of LATENCIES) {
      const name = `${speed} MB/s, ${latency} ms`;
      if (!wants(name)) continue;
      const server = await startServer({ files, behaviour: { latency, linkBytesPerSecond: speed * 1e6 } });
      const url = server.url('/model.gguf');
      const plain = await call('links', 'oneFetch', url);
      const times = [await call('links', 'load', url), await call('links', 'load', url, { cache: true })];
      await server.close();
      // The header takes one round trip, which a plain `fetch` does without.
      const behind = (time) => `${((100 * (time - latency - plain)) / plain).toFixed(1)}%`;
      rows.push([name, plain, ...times.flatMap((time) => [time, behind(time)])]);
    }
  }
  const head = ['Link', 'One `fetch`', 'Ours', 'Behind', 'With the cache', 'Behind'];
  table("URL to GPU (ms), and how far behind one `fetch` beyond the header's round trip", head, rows);
}
