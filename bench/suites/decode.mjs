// Every type on the CPU, through loadTensorToCPU. BENCH_TYPES narrows the list.
import { execFileSync } from 'node:child_process';
import { root } from '../../scripts/run.mjs';
import { ensureReferencePython } from '../../tests/real/models.mjs';
import { percent, ratio, table } from '../report.mjs';

export const speed = (milliseconds) => (16 * 2 ** 20) / milliseconds / 1000;

export default async function ({ call }) {
  const native = JSON.parse(execFileSync(ensureReferencePython(), [`${root}/tests/real/native_speed.py`]));
  const rows = [];
  const gains = [];
  for (const dtype of process.env.BENCH_TYPES?.split(',') ?? (await call('decode', 'types'))) {
    const { fill, fresh, into, smallFresh, smallInto } = await call('decode', 'timeType', dtype);
    if (native[dtype]) gains.push(speed(into) / native[dtype]);
    const againstGgml = [native[dtype], ratio(speed(into), native[dtype])];
    rows.push([
      dtype,
      speed(fresh),
      percent(fill, fresh),
      speed(into),
      ...againstGgml,
      ratio(smallFresh, fresh),
      ratio(smallInto, into),
    ]);
  }
  const head = [
    'Type',
    'New array',
    'Of fill limit',
    'Into `out`',
    'Native ggml',
    'Ratio',
    '4 Ki cost, new',
    '4 Ki cost, `out`',
  ];
  table('Decoding 16 Mi values (million values a second)', head, rows);
  const mean = Math.exp(gains.reduce((sum, gain) => sum + Math.log(gain), 0) / gains.length);
  console.log(`\nGeometric mean against native ggml, over ${gains.length} types: ${ratio(mean, 1)}`);

  const peers = await call('decode', 'peers');
  table(
    'To a new array, against peers (million values a second)',
    ['Type', 'Ours', 'Peer', 'Its speed', 'Ratio'],
    peers.map(({ name, peerName, ours, peer }) => [
      name,
      speed(ours),
      peerName,
      speed(peer),
      ratio(peer, ours),
    ]),
  );
}
