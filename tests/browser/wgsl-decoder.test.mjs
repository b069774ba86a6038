// Runs the text of wgslDecoder() on a WebGPU device and compares it with the fixtures' reference values.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { dtypes, init, wgslDecoder } from 'tensorferry';
import { launchBrowser } from '../support/browser.mjs';
import { readFixture } from '../support/fixtures.mjs';

const NO_DECODER = ['I16', 'I32', 'I64', 'F64', 'BOOL', 'U16', 'U32', 'U64', 'F6_E2M3', 'F6_E3M2', 'C64'];
const HIGH_FIRST = [1, 0, 3, 2, 5, 4, 7, 6];
// From get_4bit_type in bitsandbytes (MIT).
const NF4_LEVELS = [
  -1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635,
  -0.18477343022823334, -0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725,
  0.24611230194568634, 0.33791524171829224, 0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1,
];
const FP4_LEVELS = [0, 0.0625, 8, 12, 4, 6, 2, 3, -0, -0.0625, -8, -12, -4, -6, -2, -3].map((n) => n / 12);
/** Bare codes, which have no fixture of their own: the bits of each, and how they are read. */
const CODES = {
  AFFINE2: { bits: 2 },
  AFFINE3: { bits: 3 },
  AFFINE4: { bits: 4 },
  AFFINE5: { bits: 5 },
  AFFINE6: { bits: 6 },
  AFFINE8: { bits: 8 },
  W4A16: { bits: 4 },
  W8A16: { bits: 8 },
  GPTQ: { bits: 4 },
  GPTQ2: { bits: 2 },
  GPTQ3: { bits: 3 },
  GPTQ8: { bits: 8 },
  NF4: { bits: 4, order: HIGH_FIRST, levels: NF4_LEVELS },
  FP4: { bits: 4, order: HIGH_FIRST, levels: FP4_LEVELS },
  AWQ: { bits: 4, order: [0, 2, 4, 6, 1, 3, 5, 7] },
  INT2: { bits: 2, signed: true },
  INT4: { bits: 4, signed: true },
};

await init();
const { page, close } = await launchBrowser();
after(close);
await page.evaluate(async () => {
  globalThis.device = await (await navigator.gpu.requestAdapter()).requestDevice();
});

/** Stores the vec4f `expression` for each `i` below `count`, with `bytes` bound as `buffer`. */
async function evaluate({ source, expression, count, bytes, buffer = 'weights' }) {
  const code = `${source}
    @group(0) @binding(0) var<storage> ${buffer}: array<u32>;
    @group(0) @binding(1) var<storage, read_write> results: array<vec4f>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      let i = id.x;
      if i < ${count} { results[i] = ${expression}; }
    }`;
  const input = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4).toString('base64');
  const output = await page.evaluate(
    async ({ code, count, input }) => {
      const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
      const module = device.createShaderModule({ code });
      const [problem] = (await module.getCompilationInfo()).messages;
      if (problem) throw new Error(`${problem.message} in: ${code.split('\n')[problem.lineNum - 1]}`);
      const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute: { module } });
      const stored = Uint8Array.fromBase64(input);
      const weights = device.createBuffer({ size: stored.length, usage: STORAGE | COPY_DST });
      const results = device.createBuffer({ size: 16 * count, usage: STORAGE | COPY_SRC });
      const readable = device.createBuffer({ size: 16 * count, usage: MAP_READ | COPY_DST });
      device.queue.writeBuffer(weights, 0, stored);
      const entries = [weights, results].map((buffer, binding) => ({ binding, resource: { buffer } }));
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
      pass.dispatchWorkgroups(Math.ceil(count / 64));
      pass.end();
      encoder.copyBufferToBuffer(results, 0, readable, 0, results.size);
      device.queue.submit([encoder.finish()]);
      await readable.mapAsync(GPUMapMode.READ);
      return new Uint8Array(readable.getMappedRange()).toBase64();
    },
    { code, count, input },
  );
  return new Float32Array(new Uint8Array(Buffer.from(output, 'base64')).buffer);
}

/** Zeros must agree in sign; any NaN equals any other. */
function assertSame(actual, expected) {
  assert.equal(actual.length, expected.length);
  const wrong = expected.findIndex((value, i) => !Object.is(actual[i], value));
  assert.equal(wrong, -1, `value ${wrong} is ${actual[wrong]}, not ${expected[wrong]}`);
}

function codesReference({ bits, signed, order, levels }) {
  const stored = readFixture('types/U8.bin').subarray(-256 * bits);
  const bit = (n) => (stored[n >> 3] >> (n & 7)) & 1;
  const values = new Float32Array(2048);
  for (let i = 0; i < values.length; i++) {
    const to = order ? i - (i % 8) + order[i % 8] : i;
    for (let n = 0; n < bits; n++)
      values[to] += bit(i * bits + n) * (signed && n === bits - 1 ? -(2 ** n) : 2 ** n);
  }
  return { stored, values: levels ? values.map((code) => levels[code]) : values };
}

function reference(dtype) {
  if (dtype in CODES) return codesReference(CODES[dtype]);
  return {
    stored: readFixture(`types/${dtype}.bin`),
    values: readFixture(`types/${dtype}.f32`, Float32Array),
  };
}

for (const { name, blockSize } of dtypes()) {
  if (!blockSize || NO_DECODER.includes(name)) continue;
  test(`${name} equals its reference at every byte alignment`, async () => {
    const { stored, values } = reference(name);
    // Four copies, each one byte further from a word boundary.
    const stride = Math.ceil(stored.length / 4) * 4 + 1;
    const bytes = Buffer.alloc(4 * stride, 0xa5);
    for (let copy = 0; copy < 4; copy++) bytes.set(stored, copy * stride);
    const perCopy = values.length / 4;
    const expression = `tf_decode8(i / ${perCopy} * ${stride}, i % ${perCopy} / 2)[i % 2]`;
    const decoded = await evaluate({ source: wgslDecoder(name), expression, count: 4 * perCopy, bytes });
    assertSame(decoded, [...values, ...values, ...values, ...values]);
  });
}

test('every half is exact, as a value and as a scale', async () => {
  const halves = readFixture('halves.f32', Float32Array);
  const patterns = Uint16Array.from(halves, (_, pattern) => pattern);
  const asValues = {
    source: wgslDecoder('F16'),
    expression: 'tf_decode8(0, i / 2)[i % 2]',
    count: halves.length / 4,
  };
  assertSame(await evaluate({ ...asValues, bytes: Buffer.from(patterns.buffer) }), halves);

  const codes = [1, -128, 127, 0];
  const blocks = Buffer.alloc(34 * halves.length);
  for (const pattern of patterns) blocks.set([pattern, pattern >> 8, ...codes], 34 * pattern);
  const asScales = {
    source: wgslDecoder('Q8_0'),
    expression: 'tf_decode8(0, 4 * i)[0]',
    count: halves.length,
  };
  const products = [...halves].flatMap((scale) => codes.map((code) => code * scale));
  assertSame(await evaluate({ ...asScales, bytes: blocks }), products);
});

test('tf_multiply rounds subnormal operands and products as IEEE 754 does', async () => {
  let state = 1;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state;
  };
  // Four factors and a scale in each row. Short mantissas make ties; the exponents straddle the subnormal range.
  const bits = Uint32Array.from({ length: 5 * 20_000 }, (_, i) => {
    const isTiny = [0, 1, 2, 3, 9].includes(i % 10);
    const exponent = isTiny ? Math.max((random() >>> 27) - 12, 0) : 96 + (random() >>> 26);
    const mantissa = (random() >>> 9) & (-1 << ((random() >>> 8) % 24));
    return (random() & 0x80000000) | (exponent << 23) | mantissa;
  });
  const floats = new Float32Array(bits.buffer);
  const products = floats.map((value, i) => value * floats[i - (i % 5) + 4]).filter((_, i) => i % 5 < 4);
  assert.ok(products.filter((value) => value !== 0 && Math.abs(value) < 2 ** -126).length > 10_000);
  const expression = 'tf_multiply(tf_decode8(20 * i, 0)[0], tf_decode(20 * i, 4))';
  const bytes = Buffer.concat([Buffer.from(bits.buffer), Buffer.alloc(12)]);
  assertSame(
    await evaluate({ source: wgslDecoder('F32'), expression, count: bits.length / 5, bytes }),
    products,
  );
});

test('two types share a module and a buffer, value by value', async () => {
  const [first, second] = [reference('IQ2_XXS'), reference('IQ4_XS')];
  const buffer = 'index';
  const decoded = await evaluate({
    source: wgslDecoder('iq2_xxs', { buffer, prefix: 'a' }) + wgslDecoder('IQ4_XS', { buffer, prefix: 'b' }),
    expression: `vec4f(a_decode(0, i), b_decode(${first.stored.length}, i), 0, 0)`,
    count: first.values.length,
    bytes: Buffer.concat([first.stored, second.stored]),
    buffer,
  });
  assertSame(
    decoded,
    [...first.values].flatMap((value, i) => [value, second.values[i], 0, 0]),
  );
});

test('types without a decoder, and names that are not identifiers, are refused', () => {
  for (const dtype of [...NO_DECODER, 'Q4_2', 'Q9', undefined]) {
    assert.throws(() => wgslDecoder(dtype), { code: 'UNSUPPORTED_DTYPE' }, dtype);
  }
  for (const option of ['buffer', 'prefix']) {
    for (const name of ['', '_', '__a', '1a', 'a b', 'a[0]; //', 7, null]) {
      assert.throws(() => wgslDecoder('F16', { [option]: name }), {
        code: 'INVALID_ARGUMENT',
        message: RegExp(option),
      });
    }
  }
});
