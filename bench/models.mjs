// The synthetic models that the suites load.
import { ggufFile, safetensorsFile } from '../tests/support/writers.mjs';

/** The tensors of a transformer: 9 a layer, about 7.6 MB a layer as Q4_K and Q6_K. */
export function transformer(layers, dtypeOf, width = 1024, inner = 2816) {
  const shapes = {
    attn_norm: [width],
    attn_q: [width, width],
    attn_k: [width / 2, width],
    attn_v: [width / 2, width],
    attn_output: [width, width],
    ffn_norm: [width],
    ffn_gate: [inner, width],
    ffn_up: [inner, width],
    ffn_down: [width, inner],
  };
  return Array.from({ length: layers }, (_, layer) =>
    Object.entries(shapes).map(([part, shape]) => ({
      name: `blk.${layer}.${part}.weight`,
      dtype: shape.length === 1 ? 'F32' : dtypeOf(part),
      shape,
    })),
  ).flat();
}

const q4KM = (part) => (part === 'attn_v' || part === 'ffn_down' ? 'Q6_K' : 'Q4_K');

export const many = (count, dtype, shape) =>
  ggufFile({ tensors: Array.from({ length: count }, (_, i) => ({ name: `t.${i}`, dtype, shape })) });

export const quantizedModel = (layers = 40) => ggufFile({ tensors: transformer(layers, q4KM) });
export const halfModel = (layers = 40) =>
  safetensorsFile({ tensors: transformer(layers, () => 'F16', 512, 1792) });

/** Holds a file in the server's memory, so that making its bytes is not timed. */
export function serve({ server }, name, file) {
  server.files[`/${name}`] = file.bytes();
  return server.url(`/${name}`);
}

const FILLER = Buffer.alloc(2 ** 20, 0x11);

/** The same header with data that costs the server nothing to make, for files too large to hold. */
export const cheaply = (file) => ({
  size: file.size,
  read: (start, end) => (start < file.headerSize ? file.read(start, end) : FILLER.subarray(0, end - start)),
});

/** A server's behaviour: URLs that end in `?no-store` get the header that turns Chromium's own buffering off. */
export const noStoreOnRequest = ({ query }) =>
  query === '?no-store' ? { headers: { 'cache-control': 'no-store' } } : {};
