import { dtypeInfo, wgslDecoder } from 'tensorferry';
import { createVector, dispatch } from './gpu.js';

const MAX_WORKGROUPS = 65535;

/**
 * Multiplies `matrix`, loaded with `output: 'raw'`, by a buffer of floats, and returns a new buffer.
 * The shader is the same for every type. A manifest may pad each row to whole blocks.
 */
export async function matvec(device, matrix, vector) {
  const [rows, columns] = matrix.shape;
  if (matrix.companions) throw new Error('This example needs a type that holds its own scales.');
  const { blockSize, blockBytes } = dtypeInfo(matrix.dtype);
  const isPadded = matrix.byteLength > Math.ceil((rows * columns) / blockSize) * blockBytes;
  const storedColumns = isPadded ? Math.ceil(columns / blockSize) * blockSize : columns;

  const code = `${wgslDecoder(matrix.dtype)}
    @group(0) @binding(0) var<storage> weights: array<u32>;
    @group(0) @binding(1) var<storage> vector: array<f32>;
    @group(0) @binding(2) var<storage, read_write> product: array<f32>;

    const stride = ${storedColumns}u;
    // Rows that start inside a group of 8 are read value by value, like the end of any row.
    const grouped_columns = select(0u, ${columns - (columns % 8)}u, stride % 8 == 0);
    const lanes = 32u;
    var<workgroup> sums: array<f32, lanes>;

    fn four(at: u32) -> vec4f {
      return vec4f(vector[at], vector[at + 1], vector[at + 2], vector[at + 3]);
    }

    // A workgroup takes a row, and neighbouring lanes read neighbouring groups.
    @compute @workgroup_size(lanes)
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
      let row = id.y * ${MAX_WORKGROUPS} + id.x;
      if row >= ${rows} { return; }

      var sum = 0.0;
      for (var column = 8 * lane; column < grouped_columns; column += 8 * lanes) {
        let values = tf_decode8(0, (row * stride + column) / 8);
        sum += dot(values[0], four(column)) + dot(values[1], four(column + 4));
      }
      for (var column = grouped_columns + lane; column < ${columns}; column += lanes) {
        sum += tf_decode(0, row * stride + column) * vector[column];
      }
      sums[lane] = sum;
      workgroupBarrier();

      if lane == 0 {
        for (var other = 1u; other < lanes; other++) { sum += sums[other]; }
        product[row] = sum;
      }
    }`;

  const product = createVector(device, rows);
  const workgroups = [Math.min(rows, MAX_WORKGROUPS), Math.ceil(rows / MAX_WORKGROUPS)];
  await dispatch(device, code, [matrix.buffer, vector, product], workgroups);
  return product;
}
