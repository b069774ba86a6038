// Layers in the caller's order, and scattered rows, from a host like the Hub.
import { startModelHost, TOKEN } from '../../tests/support/model-host.mjs';
import { seededBytes } from '../../tests/support/server.mjs';
import { ggufFile, safetensorsFile } from '../../tests/support/writers.mjs';
import { HUB_LINKS } from '../links.mjs';
import { cheaply, transformer } from '../models.mjs';
import { ratio, table } from '../report.mjs';

const LAYERS = 30;
const TENSORS = transformer(LAYERS, () => 'Q4_K', 2048, 7168);
const FILE_ORDERS = {
  'as asked': TENSORS,
  'by name': TENSORS.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
  reversed: TENSORS.toReversed(),
};

async function layers({ call, wants }) {
  const rows = [];
  const names = TENSORS.map(({ name }) => name);
  for (const [linkName, link] of Object.entries(HUB_LINKS)) {
    const host = await startModelHost(link);
    const stream = (tensors, filter) => {
      host.files['/model.gguf'] = cheaply(ggufFile({ tensors }));
      host.reset(link);
      return call('links', 'arrivals', host.url('/model.gguf'), { headers: TOKEN }, filter);
    };
    const last = (times) => Math.max(...Object.values(times));
    let unordered;
    for (const [order, tensors] of Object.entries(FILE_ORDERS)) {
      const name = `File ${order}; ${linkName}`;
      if (!wants(name)) continue;
      unordered ??= last(await stream(TENSORS));
      const times = await stream(tensors, names);
      const readyAt = (layer) =>
        Math.max(...names.filter((name) => name.startsWith(`blk.${layer}.`)).map((name) => times[name]));
      const leads = Array.from({ length: LAYERS }, (_, k) => (LAYERS * readyAt(k)) / last(times) - k);
      rows.push([
        name,
        last(times),
        unordered,
        ratio(last(times), unordered),
        Math.max(...leads),
        host.cdn.log.length,
      ]);
    }
    await host.close();
  }
  const head = ['Case', 'Ordered', 'Unordered', 'Ratio', 'Layer k is ready by (k + this)/30', 'Requests'];
  table(
    `30 layers of ${Math.round(ggufFile({ tensors: TENSORS }).size / 30e6)} MB, in order (ms from the call)`,
    head,
    rows,
  );
}

const TABLE_ROWS = 128_000;
const TABLES = {
  F16: { bytesPerRow: 4096, tensors: [{ name: 'table.weight', dtype: 'F16', shape: [TABLE_ROWS, 2048] }] },
  'MLX 4-bit': {
    bytesPerRow: 3584 + 2 * 224,
    tensors: [
      { name: 'table.weight', dtype: 'U32', shape: [TABLE_ROWS, 896] },
      { name: 'table.scales', dtype: 'F16', shape: [TABLE_ROWS, 112] },
      { name: 'table.biases', dtype: 'F16', shape: [TABLE_ROWS, 112] },
    ],
  },
};

async function scatteredRows({ call, wants }) {
  const latency = 100;
  const indices = Array.from(new Uint32Array(seededBytes(4 * 64).buffer), (word) => word % TABLE_ROWS);
  const config = { quantization: { group_size: 64, bits: 4 } };
  const rows = [];
  for (const [kind, { tensors, bytesPerRow }] of Object.entries(TABLES)) {
    for (const [way, http2, cache] of [
      ['HTTP/2', true],
      ['HTTP/2, with the cache', true, true],
      ['HTTP/1.1'],
    ]) {
      const name = `Rows of ${kind}; ${way}`;
      if (!wants(name)) continue;
      const host = await startModelHost({
        files: { '/model.safetensors': cheaply(safetensorsFile({ tensors })) },
        http2,
        latency,
      });
      await call('links', 'open', host.url('/model.safetensors'), { headers: TOKEN, cache, config });
      host.reset({ latency });
      const time = await call('links', 'rows', 'table.weight', indices).finally(host.close);
      rows.push([
        name,
        time,
        time / latency,
        host.cdn.log.length,
        host.cdn.bytesSent / 1024,
        (2 * 64 * bytesPerRow) / 1024 + 256,
      ]);
    }
  }
  table(
    '64 scattered rows of a 500 MB table, at 100 ms',
    ['Case', 'ms', 'Times the latency', 'Requests', 'KiB', 'KiB allowed'],
    rows,
  );
}

export default async function (session) {
  await layers(session);
  await scatteredRows(session);
}
