// Loads a Llama model as a list of dispatches, and runs them once for each token.
import { openModel } from 'tensorferry';
import { createVector, download, prepare, submit } from '../matvec/gpu.js';
import { matvecKernel } from '../matvec/kernel.js';
import { describeCheckpoint } from './checkpoint.js';
import { attend, CONTEXT, embed, gate, normalize, rotateAndCache } from './kernels.js';

const FLOAT_TYPES = ['F32', 'F16', 'BF16'];

/** The weights in the order that a token meets them. Matrices with the same input become one. */
function streamWeights(device, model, { embedding, layers, norm, output }, onProgress) {
  const fuse = {};
  const filter = [embedding];
  for (const [i, layer] of layers.entries()) {
    // GGUF files often keep v in a finer type than q and k, and only equal types can be fused.
    fuse[`qk.${i}`] = [layer.q, layer.k];
    fuse[`gateUp.${i}`] = [layer.gate, layer.up];
    filter.push(layer.attentionNorm, `qk.${i}`, layer.v, layer.attentionOutput);
    filter.push(layer.feedForwardNorm, `gateUp.${i}`, layer.down);
  }
  filter.push(norm);
  if (model.tensors.has(output)) filter.push(output);
  const form = ({ dtype, shape }) => (shape.length === 2 && FLOAT_TYPES.includes(dtype) ? 'q8_0' : 'raw');
  return model.streamToGPU({ device, filter, fuse, output: form, pack: true, onProgress });
}

/** Sets each dispatch up as soon as its weight is there, so that shaders compile while the rest downloads. */
async function prepareDispatches(device, weights, settings, current) {
  const { width, keyHeads, headSize, layers } = settings;
  const nextWeight = async () => (await weights.next()).value?.data;
  const dispatches = [];
  const add = (kernel, ...buffers) => dispatches.push(prepare(device, kernel, buffers));
  /** Gives the product in a new vector, unless it is added to `sum`. */
  const multiply = (matrix, vector, sum) => {
    const kernel = matvecKernel(matrix, { accumulate: !!sum });
    const product = sum ?? createVector(device, kernel.rows);
    add(kernel, vector, product);
    return product;
  };
  const [state, normal, mixed] = [width, width, width].map((length) => createVector(device, length));

  const embedding = await nextWeight();
  add(embed(embedding), current, state);
  for (const _ of layers) {
    add(normalize(await nextWeight(), settings), state, normal);
    const queriesAndKeys = multiply(await nextWeight(), normal);
    const values = multiply(await nextWeight(), normal);
    const cache = createVector(device, 2 * CONTEXT * keyHeads * headSize);
    add(rotateAndCache(settings), current, queriesAndKeys, values, cache);
    add(attend(settings), current, queriesAndKeys, cache, mixed);
    multiply(await nextWeight(), mixed, state);

    add(normalize(await nextWeight(), settings), state, normal);
    const both = multiply(await nextWeight(), normal);
    const gated = createVector(device, both.size / 8);
    add(gate(both.size / 8), both, gated);
    multiply(await nextWeight(), gated, state);
  }
  add(normalize(await nextWeight(), settings), state, normal);
  // A model without an output matrix uses its embedding.
  const logits = multiply((await nextWeight()) ?? embedding, normal);
  // A load has been checked only once its stream has ended.
  await weights.next();
  return { dispatches: await Promise.all(dispatches), logits };
}

/** The sines are taken here, because a GPU's are coarse for large angles. */
function writeStep(device, current, { headSize, ropeBase }, token, position) {
  const angles = Array.from(
    { length: headSize / 2 },
    (_, pair) => position * ropeBase ** ((-2 * pair) / headSize),
  );
  device.queue.writeBuffer(current, 0, Uint32Array.of(token, position));
  device.queue.writeBuffer(current, 8, Float32Array.from(angles.flatMap((a) => [Math.cos(a), Math.sin(a)])));
}

/** Gives the model's `tokenizer`, and `generate(tokens)`, which yields the likeliest next token again and again. */
export async function loadLlama(device, source, onProgress) {
  const model = await openModel(source);
  try {
    const settings = await describeCheckpoint(model);
    const current = createVector(device, 2 + settings.headSize);
    const weights = streamWeights(device, model, settings, onProgress);
    const { dispatches, logits } = await prepareDispatches(device, weights, settings, current);

    async function* generate(prompt) {
      if (prompt.length > CONTEXT) throw new Error(`The text is longer than ${CONTEXT} tokens.`);
      let token;
      for (let position = 0; position < CONTEXT; position++) {
        writeStep(device, current, settings, prompt[position] ?? token, position);
        const needsLogits = position >= prompt.length - 1;
        submit(device, needsLogits ? dispatches : dispatches.slice(0, -1));
        if (!needsLogits) continue;
        const scores = await download(device, logits);
        token = scores.reduce((best, score, id) => (score > scores[best] ? id : best), 0);
        yield { token, logits: scores };
        if (settings.endTokens.includes(token)) return;
      }
    }
    return { tokenizer: settings.tokenizer, generate };
  } finally {
    model.close();
  }
}
