// The shaders around the matrix products. Each gives its code, its workgroups, and any entries of its weight,
// which are bound after the buffers that it names.
import { wgslWeight } from 'tensorferry';

/** The most tokens that attention looks back over. */
export const CONTEXT = 512;
const LANES = 64;

/** What changes from token to token. A rotation is a cosine and a sine, for each pair of a head's elements. */
const STEP = 'struct Step { token: u32, position: u32, rotations: array<vec2f> }';

const bindings = (buffers) =>
  Object.entries(buffers)
    .map(([name, type], i) => `@group(0) @binding(${i}) var<storage, read_write> ${name}: ${type};`)
    .join('\n');

/** Runs `body` once for each `i` below `count`. */
const forEach = (count, declarations, body) => ({
  workgroups: [Math.ceil(count / LANES)],
  code: `${declarations}
    @compute @workgroup_size(${LANES})
    fn main(@builtin(global_invocation_id) id: vec3u) {
      let i = id.x;
      if i < ${count} { ${body} }
    }`,
});

export function embed(embedding) {
  const { code, entries, columns } = wgslWeight(embedding, { binding: 2 });
  const declarations = code + STEP + bindings({ current: 'Step', state: 'array<mat2x4f>' });
  return { entries, ...forEach(columns / 8, declarations, 'state[i] = tf_weight8(current.token, i);') };
}

export function normalize(gains, { epsilon }) {
  const { code, entries } = wgslWeight(gains, { binding: 2 });
  return {
    entries,
    workgroups: [1],
    code: `${code} ${bindings({ state: 'array<f32>', normal: 'array<f32>' })}
      var<workgroup> squares: array<f32, ${LANES}>;

      @compute @workgroup_size(${LANES})
      fn main(@builtin(local_invocation_index) lane: u32) {
        for (var i = lane; i < tf_columns; i += ${LANES}) { squares[lane] += state[i] * state[i]; }
        workgroupBarrier();
        var total = 0.0;
        for (var i = 0; i < ${LANES}; i++) { total += squares[i]; }
        let scale = inverseSqrt(total / f32(tf_columns) + ${epsilon});
        for (var i = lane; i < tf_columns; i += ${LANES}) { normal[i] = state[i] * scale * tf_weight(0, i); }
      }`,
  };
}

/** Rotates the queries in place, and the keys behind them into the cache, where each is kept with its value. */
export function rotateAndCache({ width, heads, keyHeads, headSize, rotatesNeighbours }) {
  const pairs = headSize / 2;
  const buffers = {
    current: 'Step',
    queriesAndKeys: 'array<f32>',
    values: 'array<f32>',
    cache: 'array<vec2f>',
  };
  return forEach(
    (heads + keyHeads) * pairs,
    STEP + bindings(buffers),
    `let pair = i % ${pairs};
     let at = i / ${pairs} * ${headSize} + ${rotatesNeighbours ? 'vec2u(0, 1) + 2 * pair' : `vec2u(0, ${pairs}) + pair`};
     let turn = current.rotations[pair];
     let turned = mat2x2f(turn, vec2(-turn.y, turn.x)) * vec2(queriesAndKeys[at.x], queriesAndKeys[at.y]);
     for (var n = 0; n < 2; n++) {
       if at[n] < ${width} {
         queriesAndKeys[at[n]] = turned[n];
       } else {
         let element = at[n] - ${width};
         cache[current.position * ${keyHeads * headSize} + element] = vec2(turned[n], values[element]);
       }
     }`,
  );
}

/** A workgroup takes a head: its lanes first share out the earlier tokens, and then the head's elements. */
export function attend({ heads, keyHeads, headSize }) {
  return {
    workgroups: [heads],
    code: `${STEP} ${bindings({ current: 'Step', queries: 'array<f32>', cache: 'array<vec2f>', mixed: 'array<f32>' })}
      var<workgroup> scores: array<f32, ${CONTEXT}>;

      fn cached(token: u32, head: u32, i: u32) -> vec2f {
        return cache[(token * ${keyHeads} + head / ${heads / keyHeads}) * ${headSize} + i];
      }

      @compute @workgroup_size(${LANES})
      fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
        let head = group.x;
        for (var token = lane; token <= current.position; token += ${LANES}) {
          for (var i = 0u; i < ${headSize}; i++) {
            scores[token] += queries[head * ${headSize} + i] * cached(token, head, i).x;
          }
        }
        workgroupBarrier();
        var highest = scores[0];
        for (var token = 1u; token <= current.position; token++) { highest = max(highest, scores[token]); }
        for (var i = lane; i < ${headSize}; i += ${LANES}) {
          var sums = vec2f();
          for (var token = 0u; token <= current.position; token++) {
            sums += exp((scores[token] - highest) * ${headSize ** -0.5}) * vec2(cached(token, head, i).y, 1);
          }
          mixed[head * ${headSize} + i] = sums.x / sums.y;
        }
      }`,
  };
}

/** SiLU of the first `count` elements, times the others. */
export const gate = (count) =>
  forEach(
    count,
    bindings({ both: 'array<f32>', gated: 'array<f32>' }),
    `gated[i] = both[i] / (1 + exp(min(-both[i], 80.0))) * both[i + ${count}];`,
  );
