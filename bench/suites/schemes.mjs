// Quantized checkpoints, to the CPU and to the GPU. BENCH_SCHEMES is a pattern that chooses among them.
import { percent, table } from '../report.mjs';
import { speed } from './decode.mjs';

export default async function ({ call }) {
  const chosen = RegExp(process.env.BENCH_SCHEMES ?? '');
  const [toCpu, toGpu] = [[], []];
  for (const name of (await call('schemes', 'names')).filter((name) => chosen.test(name))) {
    const { fill, fresh, into } = await call('schemes', 'timeScheme', name);
    toCpu.push([name, speed(fresh), percent(fill, fresh), speed(into)]);
    const gpu = await call('schemes', 'timeSchemeToGPU', name);
    toGpu.push([name, ...[gpu.auto, gpu.shader].flatMap((time) => [speed(time), percent(gpu.fill, time)])]);
  }
  table(
    'Decoding a 4096 x 4096 weight (million values a second)',
    ['Scheme', 'New array', 'Of fill limit', 'Into `out`'],
    toCpu,
  );
  table(
    'The same weight to f32 on the GPU (million values a second)',
    ['Scheme', 'By default', 'Of fill limit', 'In a shader', 'Of fill limit'],
    toGpu,
  );
}
