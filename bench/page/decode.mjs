import { dtypeInfo, encodeTensor, loadTensorToCPU } from '../../dist/index.js';
import { race, repeated } from '../timing.mjs';
import { ggmlTypes, LARGE, SMALL, storedValues } from './fixtures.mjs';

const DOPPLER = '../node_modules/doppler-gpu/src';

export const types = () => [...ggmlTypes().map(({ name }) => name), 'F4', 'F8_E4M3', 'F8_E5M2'];

/** Milliseconds for 16 Mi values, in one call or in calls of 4 Ki. */
export async function timeType(dtype) {
  const ArrayType = globalThis[dtypeInfo(dtype).array];
  const one = ArrayType === BigInt64Array ? 1n : 1;
  const decoder = async (count, out) => {
    const bytes = await storedValues(dtype, count);
    const location = { dtype, shape: [count] };
    return repeated(LARGE / count, () => loadTensorToCPU(bytes, location, 'weight', { out }));
  };
  return race({
    fill: () => new ArrayType(LARGE).fill(one),
    fresh: await decoder(LARGE),
    into: await decoder(LARGE, new ArrayType(LARGE)),
    smallFresh: await decoder(SMALL),
    smallInto: await decoder(SMALL, new ArrayType(SMALL)),
  });
}

export async function peers() {
  const { convertBF16ToF32CPU, convertF16ToF32CPU } = await import(
    `${DOPPLER}/loader/tensors/tensor-loader.js`
  );
  const { dequantizeQ4KM } = await import(`${DOPPLER}/converter/quantizer.js`);
  const halves = (bytes, ArrayType = Uint16Array) => new ArrayType(bytes.buffer, 0, LARGE);
  const cases = [
    ['Q4_K', 'doppler-gpu', (bytes) => dequantizeQ4KM(bytes, LARGE / 256, [LARGE])],
    ['F16', 'doppler-gpu', (bytes) => convertF16ToF32CPU(halves(bytes))],
    ['F16', '`Float16Array`', (bytes) => new Float32Array(halves(bytes, Float16Array))],
    ['BF16', 'doppler-gpu', (bytes) => convertBF16ToF32CPU(halves(bytes))],
  ];
  const rows = [];
  for (const [dtype, peerName, peer] of cases) {
    const bytes = await storedValues(dtype, LARGE);
    const times = await race({
      ours: () => loadTensorToCPU(bytes, { dtype, shape: [LARGE] }),
      peer: () => peer(bytes),
    });
    rows.push({ name: dtype, peerName, ...times });
  }
  const values = loadTensorToCPU(await storedValues('F32', LARGE), { dtype: 'F32', shape: [LARGE] });
  for (const [dtype, ArrayType] of [
    ['F16', Float16Array],
    ['F64', Float64Array],
  ]) {
    const times = await race({ ours: () => encodeTensor(dtype, values), peer: () => new ArrayType(values) });
    rows.push({ name: `\`encodeTensor\` to ${dtype}`, peerName: `\`${ArrayType.name}\``, ...times });
  }
  return rows;
}
