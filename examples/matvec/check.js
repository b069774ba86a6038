import { download, relativeError, upload } from './gpu.js';
import { matvec } from './matvec.js';

/** How far the GPU's product of the raw `matrix` and a vector is from the CPU's product of its decoded `values`. */
export async function matvecError(device, matrix, values) {
  const [rows, columns] = matrix.shape;
  const vector = Float32Array.from({ length: columns }, (_, i) => Math.sin(i * i + 1));
  const expected = Float64Array.from({ length: rows }, (_, row) =>
    vector.reduce((sum, factor, column) => sum + factor * values[row * columns + column], 0),
  );

  const input = upload(device, vector);
  const product = await matvec(device, matrix, input);
  const error = relativeError(await download(device, product), expected);
  input.destroy();
  product.destroy();
  return error;
}
