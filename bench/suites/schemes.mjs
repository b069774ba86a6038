// Quantized checkpoints on the CPU.
import { percent, table } from '../report.mjs';
import { speed } from './decode.mjs';

export default async function ({ call }) {
  const rows = [];
  for (const name of await call('schemes', 'names')) {
    const { fill, fresh, into } = await call('schemes', 'timeScheme', name);
    rows.push([name, speed(fresh), percent(fill, fresh), speed(into)]);
  }
  table(
    'Decoding a 4096 x 4096 weight (million values a second)',
    ['Scheme', 'New array', 'Of fill limit', 'Into `out`'],
    rows,
  );
}
