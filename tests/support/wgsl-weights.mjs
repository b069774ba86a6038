// Runs the text of wgslWeight() and compares it with reference values. It runs in a page or in Deno.
import { assertEqual, assertSame, filledBuffer, readBuffer } from './gpu.mjs';

/** Runs `body` for each `i` below `count`; it writes `results`, an array of `length` vec4f. */
export async function runShader(device, { code, entries }, body, count, length, inputs = []) {
  const source = `${code}
    @group(0) @binding(0) var<storage, read_write> results: array<vec4f>;
    @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
      let i = id.x;
      if i < ${count} { ${body} }
    }`;
  const module = device.createShaderModule({ code: source });
  const [problem] = (await module.getCompilationInfo()).messages;
  if (problem) throw new Error(`${problem.message} in: ${source.split('\n')[problem.lineNum - 1]}`);
  const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute: { module } });
  const buffers = [new Uint8Array(16 * length).fill(0xa5), ...inputs].map((bytes) =>
    filledBuffer(device, bytes),
  );
  const own = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(
    0,
    device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries: [...own, ...entries] }),
  );
  pass.dispatchWorkgroups(Math.ceil(count / 32));
  pass.end();
  device.queue.submit([encoder.finish()]);
  const results = new Float32Array(await readBuffer(device, buffers[0]));
  for (const buffer of buffers) buffer.destroy();
  return results;
}

/** Values in the order `[..., in, out]`, as `[..., out, in]`. */
export function transposed(values, inputs, outputs) {
  return values.map((_, i) => {
    const [row, column] = [Math.floor(i / inputs), i % inputs];
    return values[(Math.floor(row / outputs) * inputs + column) * outputs + (row % outputs)];
  });
}

/** The codebook and the parameters are left to the garbage collector, so they are no leak. */
export function writeShader({ wgslWeight, device }, weight, options) {
  const before = new Set(device.liveBuffers);
  const shader = wgslWeight(weight, options);
  for (const buffer of device.liveBuffers) if (!before.has(buffer)) device.liveBuffers.delete(buffer);
  return shader;
}

/** `tf_weight8` gives the bits of `values`, which are `[out, in]`, and zeros up to a whole group past each row. */
export async function assertValues(t, weight, values, label, { signedZeros, ...options } = {}) {
  const shader = writeShader(t, weight, { ...options, binding: 1 });
  const { rows, columns } = shader;
  assertEqual(rows * columns, values.length, label);
  const groups = Math.ceil(columns / 8) + 1;
  const body = `let values = tf_weight8(i / ${groups}, i % ${groups});
    results[2 * i] = values[0];
    results[2 * i + 1] = values[1];`;
  const actual = await runShader(t.device, shader, body, rows * groups, 2 * rows * groups);
  const expected = new Float32Array(actual.length);
  for (let row = 0; row < rows; row++)
    expected.set(values.subarray(row * columns, (row + 1) * columns), row * groups * 8);
  assertSame(actual, expected, label, { signedZeros });
}

/**
 * Each span of `tf_dot` is the product of `values` and a vector, within what rounding its sums to f32 can lose.
 * @param {number} [options.size] The size of the vector's elements.
 */
export async function assertDot(t, weight, values, label, { size = 1, signedZeros, ...options } = {}) {
  const { code, entries, rows, columns } = writeShader(t, weight, {
    ...options,
    binding: 2,
    vector: 'inputs',
  });
  const spanColumns = Number(/tf_span_columns = (\d+)/.exec(code)[1]);
  const [spans, quads] = [columns / spanColumns, rows / 4].map(Math.ceil);
  const vector = Float32Array.from({ length: columns + 8 }, (_, i) =>
    i < columns ? Math.sin(i * i + 1) * size : NaN,
  );
  const declarations = `${code}
    @group(0) @binding(1) var<storage> vector: array<vec4f>;
    fn inputs(index: u32) -> vec4f { return vector[index]; }`;
  const body = 'results[i] = tf_dot(i / tf_spans * 4, i % tf_spans);';
  const actual = await runShader(
    t.device,
    { code: declarations, entries },
    body,
    quads * spans,
    quads * spans,
    [new Uint8Array(vector.buffer)],
  );
  for (let row = 0; row < rows; row++) {
    for (let span = 0; span < spans; span++) {
      const first = span * spanColumns;
      const weights = values.subarray(
        row * columns + first,
        row * columns + Math.min(first + spanColumns, columns),
      );
      const expected = weights.reduce((sum, value, i) => sum + value * vector[first + i], 0);
      const largest = Math.max(...weights.map(Math.abs)) * size;
      // Sums that overflow or are subnormal are the GPU's own affair.
      if (!(largest < 1e33)) continue;
      const found = actual[(Math.floor(row / 4) * spans + span) * 4 + (row % 4)];
      if (!(Math.abs(found - expected) <= largest * 2e-5 + 1e-36))
        throw new Error(`${label}: row ${row}, span ${span} gives ${found}, not ${expected}`);
    }
  }
}

export async function assertWeight(...parameters) {
  await assertValues(...parameters);
  await assertDot(...parameters);
}

/** A fixture tensor's reference values, as `[out, in]`. */
export function logicalValues({ layout, originalShape }, { shape, values }) {
  if (layout !== 'column') return values;
  const [inputs, outputs] = originalShape ? shape.slice(-2) : shape.slice(-2).reverse();
  return transposed(values, inputs, outputs);
}
