import { createVector, download, prepare, relativeError, submit } from './gpu.js';
import { matvecKernel } from './kernel.js';

/**
 * How far the GPU's product of the raw `matrix` and a vector is from the CPU's product of its decoded `values`.
 * Those are in stored order, which for GPTQ and AWQ is that of the transposed matrix.
 */
export async function matvecError(device, matrix, values) {
  const kernel = matvecKernel(matrix);
  const { rows, columns } = kernel;
  const indexOf = (row, column) =>
    matrix.layout === 'column' ? column * rows + row : row * columns + column;
  const vector = Float32Array.from({ length: columns }, (_, i) => Math.sin(i * i + 1));
  const expected = Float64Array.from({ length: rows }, (_, row) =>
    vector.reduce((sum, factor, column) => sum + factor * values[indexOf(row, column)], 0),
  );

  const input = createVector(device, Math.ceil(columns / 4) * 4);
  const product = createVector(device, rows);
  device.queue.writeBuffer(input, 0, vector);
  submit(device, [await prepare(device, kernel, [input, product])]);
  const error = relativeError(await download(device, product), expected);
  input.destroy();
  product.destroy();
  return error;
}
