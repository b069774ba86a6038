// Node and the command line, on a real model.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openModel } from '../../dist/node.js';
import { root } from '../../scripts/run.mjs';
import { ensureRealModels } from '../../tests/real/models.mjs';
import { percent, table } from '../report.mjs';
import { race } from '../timing.mjs';

export default async function ({ server }) {
  const path = `${ensureRealModels()}/gpt2-Q4_K_M.gguf`;
  server.files['/gpt2.gguf'] = readFileSync(path);
  const counts = [...(await openModel(path)).tensors.values()].map(({ shape }) =>
    shape.reduce((a, b) => a * b, 1),
  );
  const stream = (source, output) => async () => {
    for await (const _tensor of (await openModel(source)).streamToCPU({ output }));
  };
  const node =
    (...args) =>
    () =>
      execFileSync(process.execPath, args, { cwd: root, stdio: 'ignore' });
  const folder = mkdtempSync(join(tmpdir(), 'tensorferry-bench-'));
  const dumped = new Uint8Array(50257 * 768 * 4).fill(1);
  const times = await race({
    raw: stream(path, 'raw'),
    read: () => readFileSync(path),
    urlRaw: stream(server.url('/gpt2.gguf'), 'raw'),
    fetch: async () => (await fetch(server.url('/gpt2.gguf'))).arrayBuffer(),
    f32: stream(path, 'f32'),
    fill: () => counts.forEach((count) => void new Float32Array(count).fill(1)),
    start: node('-e', ''),
    inspect: node('dist/cli.js', 'inspect', path),
    stats: node('dist/cli.js', 'stats', path, 'token_embd.weight'),
    dump: node('dist/cli.js', 'dump', path, 'token_embd.weight', join(folder, 'out.npy')),
    write: () => writeFileSync(join(folder, 'plain'), dumped),
    verify: node('dist/cli.js', 'verify', path),
  });
  rmSync(folder, { recursive: true });
  const row = (name, ours, limitName, limit) => [name, ours, limitName, limit, percent(limit, ours)];
  table(
    'Node and the command line, on GPT-2 Q4_K_M (ms)',
    ['Case', 'Ours', 'Beside', 'Its time', 'Speed'],
    [
      row('Path to raw arrays', times.raw, '`readFileSync`', times.read),
      row('URL to raw arrays', times.urlRaw, '`fetch` and `arrayBuffer()`', times.fetch),
      row('Path to f32 arrays', times.f32, 'filling the arrays', times.fill),
      row('`inspect`', times.inspect, 'starting Node', times.start),
      row('`stats`, 39 million values', times.stats, 'starting Node', times.start),
      row('`dump`, 154 MB', times.dump, 'starting Node, writing the file', times.start + times.write),
      row('`verify`', times.verify, 'starting Node, filling the arrays', times.start + times.fill),
    ],
  );
}
