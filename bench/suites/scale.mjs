// Memory and time as models grow. The memory figure needs Linux.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../scripts/run.mjs';
import { ggufFile } from '../../tests/support/writers.mjs';
import { many, noStoreOnRequest, quantizedModel, serve } from '../models.mjs';
import { watchPageMemory } from '../page-memory.mjs';
import { ratio, table } from '../report.mjs';

async function measured({ call }, url, output) {
  await call('scale', 'collect');
  const { result, before, peak } = await watchPageMemory(() => call('scale', 'stream', url, output));
  return { ...result, peak, before };
}

/** `scale` times 460 MB, a quarter of it in one tensor. */
function hugeModel(scale) {
  const layers = Array.from({ length: 10 * scale }, (_, i) => ({
    name: `t.${i}`,
    dtype: 'Q4_K',
    shape: [4096, 14336],
  }));
  return ggufFile({
    tensors: [{ name: 'embedding', dtype: 'F16', shape: [16000 * scale, 4096] }, ...layers],
  });
}

/** In a Node of its own, whose heap is limited. */
export function memoryForEachTensor() {
  const folder = mkdtempSync(join(tmpdir(), 'tensorferry-bench-'));
  const path = join(folder, 'many.gguf');
  writeFileSync(path, many(2_000_000, 'F32', [8]).bytes());
  const flags = ['--expose-gc', '--max-old-space-size=2048'];
  const { seen, seconds, open, load } = JSON.parse(
    execFileSync(process.execPath, [...flags, join(root, 'bench/many-tensors.mjs'), path]),
  );
  rmSync(folder, { recursive: true });
  table(
    'Streaming to the CPU under a 2 GiB heap (bytes of JavaScript and wasm memory for each tensor)',
    ['Tensors', 'Seconds', 'The open model', 'The load'],
    [[seen, seconds, open, load]],
  );
}

export default async function (session) {
  memoryForEachTensor();
  const { server, call } = session;
  Object.assign(server.files, { '/small.gguf': hugeModel(1), '/huge.gguf': hugeModel(10) });
  await call('scale', 'stream', server.url('/examples/viewer/sample.gguf'));
  server.behaviour = noStoreOnRequest;
  const unbuffered = await measured(session, server.url('/huge.gguf?no-store'));
  const huge = await measured(session, server.url('/huge.gguf'));
  const small = await measured(session, server.url('/small.gguf'));
  const decoded = await measured(session, serve(session, 'model.gguf', quantizedModel()), 'f16');
  const few = await call('scale', 'stream', serve(session, 'few.gguf', many(5000, 'F32', [512])));
  const lots = await call('scale', 'stream', serve(session, 'lots.gguf', many(50000, 'F32', [512])));

  const mebibytes = (bytes) => bytes / 2 ** 20;
  const row = (name, { milliseconds, heapBytes, peak }) => [
    name,
    milliseconds,
    mebibytes(peak - unbuffered.before),
    mebibytes(heapBytes),
  ];
  table(
    'Streaming to the GPU',
    ['Model', 'ms', "Page's peak memory growth (MiB)", 'Of which wasm heap'],
    [
      row('4.6 GB, with a tensor of 1.3 GB', huge),
      row('The same, served with `no-store`', unbuffered),
      row('A tenth of that', small),
      row('Q4_K_M of 304 MB, to f16', decoded),
    ],
  );
  table(
    'Time for ten times as much',
    ['Bytes', 'Tensors (50,000 against 5,000)'],
    [[ratio(huge.milliseconds, small.milliseconds), ratio(lots.milliseconds, few.milliseconds)]],
  );
}
