import { encodeTensor, loadTensorToCPU, loadTensorToGPU } from '../../dist/index.js';
import { nibbleMatrix } from '../../tests/support/matrices.mjs';
import { race } from '../timing.mjs';
import { device, finish } from './device.mjs';
import { LARGE, storedValues } from './fixtures.mjs';

const SIDE = Math.sqrt(LARGE);

async function matrixOf(dtype) {
  if (dtype === 'GPTQ' || dtype === 'W4A16') return nibbleMatrix(dtype, SIDE, SIDE, { group: 128 });
  return { bytes: await storedValues(dtype, LARGE), location: { dtype, shape: [SIDE, SIDE] } };
}

/** Milliseconds to quantize 16 Mi values to a new array. */
export async function quantize(output) {
  const { bytes, location } = await matrixOf('BF16');
  const values = loadTensorToCPU((await matrixOf('F32')).bytes, { dtype: 'F32', shape: [LARGE] });
  return race({
    floats: () => encodeTensor(output, values),
    bf16: () => loadTensorToCPU(bytes, location, 'weight', { output }),
  });
}

/** Milliseconds for 16 Mi values to reach the GPU in each form. */
export async function transcode(dtype) {
  const { bytes, location, companions } = await matrixOf(dtype);
  const load = (output) => async () => {
    const config = { device, output, companions, decodeOn: 'cpu' };
    return finish((await loadTensorToGPU(bytes, location, 'weight', config)).allocatedBuffers);
  };
  return race({ affine: load('affine'), raw: load('raw'), f16: load('f16') });
}
