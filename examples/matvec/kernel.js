import { wgslWeight } from 'tensorferry';

/** An invocation takes four rows. Those of a workgroup are LANES along the rows, by TEAMS down them. */
const LANES = 8;
const TEAMS = 8;
const ROWS_PER_WORKGROUP = 4 * TEAMS;
const MAX_WORKGROUPS = 65535;

/**
 * The shader for `product = matrix * vector`, the same for every type and scheme. Binding 0 is the vector, whose
 * buffer reaches a multiple of 16 bytes; binding 1 is the product; `entries` are the rest.
 * @param {object} [options] More options for `wgslWeight`.
 * @param {boolean} [options.accumulate] Adds to what the product holds.
 */
export function matvecKernel(matrix, { accumulate, ...options } = {}) {
  const { code, entries, rows, columns } = wgslWeight(matrix, {
    ...options,
    binding: 2,
    vector: 'four_inputs',
  });
  const workgroups = Math.ceil(rows / ROWS_PER_WORKGROUP);
  return {
    rows,
    columns,
    entries,
    workgroups: [Math.min(workgroups, MAX_WORKGROUPS), Math.ceil(workgroups / MAX_WORKGROUPS)],
    code: `${code}
      @group(0) @binding(0) var<storage> vector: array<vec4f>;
      @group(0) @binding(1) var<storage, read_write> product: array<f32>;
      var<workgroup> sums: array<array<vec4f, ${LANES}>, ${TEAMS}>;

      fn four_inputs(index: u32) -> vec4f {
        return vector[index];
      }

      @compute @workgroup_size(${LANES}, ${TEAMS})
      fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) id: vec3u) {
        let row = (group.y * ${MAX_WORKGROUPS} + group.x) * ${ROWS_PER_WORKGROUP} + id.y * 4;
        var sum = vec4f();
        if row < tf_rows {
          for (var span = id.x; span < tf_spans; span += ${LANES}) {
            sum += tf_dot(row, span);
          }
        }
        sums[id.y][id.x] = sum;
        workgroupBarrier();

        // The first four lanes each finish one row.
        if id.x < 4 && row + id.x < tf_rows {
          var total = ${accumulate ? 'product[row + id.x]' : '0.0'};
          for (var lane = 0u; lane < ${LANES}; lane++) {
            total += sums[id.y][lane][id.x];
          }
          product[row + id.x] = total;
        }
      }`,
  };
}
