// Quantized checkpoints, to the CPU and to the GPU.
import { percent, table } from '../report.mjs';
import { speed } from './decode.mjs';

export default async function ({ call, wants }) {
  const [toCpu, toGpu] = [[], []];
  for (const name of (await call('schemes', 'names')).filter(wants)) {
    const { fill, fresh, into } = await call('schemes', 'timeScheme', name);
    toCpu.push([name, speed(fresh), percent(fill, fresh), speed(into)]);
    const onGpu = async (decodeOn, rounds) => {
      const times = await call('schemes', 'timeSchemeToGPU', name, decodeOn, rounds);
      return [speed(times.decode), percent(times.fill, times.decode)];
    };
    // A software adapter takes seconds over each run of a shader.
    toGpu.push([name, ...(await onGpu('auto', 5)), ...(await onGpu('gpu', 1))]);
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
