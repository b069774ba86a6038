import { wgslDecoder } from 'tensorferry';
import { dispatch, download, upload } from '../matvec/gpu.js';
import { matvec } from '../matvec/matvec.js';

// Some GPUs overflow inside tanh, which is 1 in f32 long before the clamp.
const GELU = '0.5 * x * (1 + tanh(clamp(0.7978845608 * (x + 0.044715 * x * x * x), -10, 10)))';

/** `activation(matrix * vector + bias)` in a new buffer, where `activation` is a WGSL expression in `x`. */
async function linear(device, matrix, bias, vector, activation = 'x') {
  const product = await matvec(device, matrix, vector);
  const code = `${wgslDecoder(bias.dtype, { buffer: 'bias' })}
    @group(0) @binding(0) var<storage> bias: array<u32>;
    @group(0) @binding(1) var<storage, read_write> product: array<f32>;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
      if id.x >= arrayLength(&product) { return; }
      let x = product[id.x] + tf_decode(0, id.x);
      product[id.x] = ${activation};
    }`;
  await dispatch(device, code, [bias.buffer, product], [Math.ceil(matrix.shape[0] / 64)]);
  return product;
}

/** GPT-2's feed-forward layer. `names` says which of the model's tensors it has; none of them is expanded. */
export async function feedForward(device, model, names, input) {
  const weights = await model.loadToGPU({ device, output: 'raw', filter: Object.values(names) });
  const tensor = (role) => weights.tensors.get(names[role]);

  const vector = upload(device, Float32Array.from(input));
  const hidden = await linear(device, tensor('up'), tensor('upBias'), vector, GELU);
  const output = await linear(device, tensor('down'), tensor('downBias'), hidden);
  const values = await download(device, output);
  for (const owned of [weights, vector, hidden, output]) owned.destroy();
  return values;
}
