// Every type's shader, beside a plain buffer copy. On a software adapter this says nothing about real GPUs.
import { percent, table } from '../report.mjs';

const gigabytesASecond = (milliseconds) => (64 * 2 ** 20) / milliseconds / 1e6;

export default async function ({ call }) {
  const rows = [];
  for (const dtype of process.env.BENCH_TYPES?.split(',') ?? (await call('shaders', 'types'))) {
    const { copy, large, small } = await call('shaders', 'timeType', dtype);
    rows.push([dtype, gigabytesASecond(large), gigabytesASecond(copy), percent(copy, large), small]);
  }
  table(
    'Decoding 16 Mi values on the GPU (GB/s written)',
    ['Type', 'Decode', 'Buffer copy', 'Share', 'A call of 4 Ki (ms)'],
    rows,
  );
}
