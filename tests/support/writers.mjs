// Writes GGUF and safetensors files for tests and benchmarks. A file is `{ size, read(start, end), bytes(), offsets }`,
// which the test server accepts as content. Tensors without `data` are never held, so a file can be of any size.

/** Elements and bytes in a block, after ggml's id; from ggml.c. */
export const GGML_TYPES = {
  F32: [0, 1, 4],
  F16: [1, 1, 2],
  Q4_0: [2, 32, 18],
  Q4_1: [3, 32, 20],
  Q5_0: [6, 32, 22],
  Q5_1: [7, 32, 24],
  Q8_0: [8, 32, 34],
  Q2_K: [10, 256, 84],
  Q3_K: [11, 256, 110],
  Q4_K: [12, 256, 144],
  Q5_K: [13, 256, 176],
  Q6_K: [14, 256, 210],
  I8: [24, 1, 1],
  I16: [25, 1, 2],
  I32: [26, 1, 4],
  I64: [27, 1, 8],
  F64: [28, 1, 8],
  BF16: [30, 1, 2],
  MXFP4: [39, 32, 17],
  NVFP4: [40, 64, 36],
  Q2_0: [42, 64, 18],
};

const VALUE_TYPES = 'u8 i8 u16 i16 u32 i32 f32 bool string array u64 i64 f64'.split(' ');
const SETTERS = { u: 'Uint', i: 'Int', f: 'Float' };

const product = (shape) => shape.reduce((a, b) => a * b, 1);
const roundUp = (value, multiple) => Math.ceil(value / multiple) * multiple;
const toBytes = (data) =>
  typeof data === 'string'
    ? Buffer.from(data)
    : new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

// A prime period shows bytes that came from the wrong offset. No byte is above 0x3B, so any float in it is finite.
const PERIOD = 65_521;
const PATTERN = Uint8Array.from(
  { length: PERIOD },
  (_, i) => (Math.imul(i + 1, i * 40_503 + 0x9e3779b1) >>> 16) % 0x3c,
);

/** The bytes at `[start, end)` of a file, wherever its tensors have no `data`. */
export function patternBytes(start, end) {
  const bytes = new Uint8Array(end - start);
  for (let filled = 0; filled < bytes.length; ) {
    const from = (start + filled) % PERIOD;
    const piece = PATTERN.subarray(from, from + bytes.length - filled);
    bytes.set(piece, filled);
    filled += piece.length;
  }
  return bytes;
}

function makeFile(header, size, placed) {
  const held = [{ offset: 0, data: header }, ...placed.filter(({ data }) => data)];
  const read = (start, end) => {
    const bytes = patternBytes(start, Math.max(start, Math.min(end, size)));
    for (const { offset, data } of held) {
      if (offset >= start + bytes.length || offset + data.byteLength <= start) continue;
      const part = toBytes(data).subarray(Math.max(start - offset, 0), start + bytes.length - offset);
      bytes.set(part, Math.max(offset - start, 0));
    }
    return bytes;
  };
  const offsets = new Map(placed.map(({ name, offset }) => [name, offset]));
  return { size, headerSize: header.length, offsets, read, bytes: () => read(0, size) };
}

class GgufOutput {
  buffer = Buffer.alloc(1024);
  length = 0;

  constructor(version, bigEndian) {
    this.countType = version === 1 ? 'u32' : 'u64';
    this.littleEndian = !bigEndian;
  }

  take(count) {
    this.length += count;
    if (this.length > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * this.length);
    return this.length - count;
  }

  raw(bytes) {
    const at = this.take(bytes.length);
    this.buffer.set(bytes, at);
  }

  count(value) {
    this.value(this.countType, value);
  }

  typeId(type) {
    this.value('u32', typeof type === 'number' ? type : VALUE_TYPES.indexOf(type));
  }

  value(type, value) {
    if (type === 'bool') return this.value('u8', Number(value));
    if (type === 'string') {
      this.count(toBytes(value).length);
      return this.raw(toBytes(value));
    }
    if (type === 'array') {
      const [itemType, items, count = items.length] = value;
      this.typeId(itemType);
      this.count(count);
      for (const item of items) this.value(itemType, item);
      return;
    }
    if (typeof type === 'number') return;
    const bits = Number(type.slice(1));
    const big = bits === 64 && type !== 'f64';
    const at = this.take(bits / 8);
    const view = new DataView(this.buffer.buffer, this.buffer.byteOffset);
    view[`set${big ? 'Big' : ''}${SETTERS[type[0]]}${bits}`](
      at,
      big ? BigInt(value) : value,
      this.littleEndian,
    );
  }
}

/**
 * @param {object} model
 * @param {[key: string, type: string, value: unknown][]} [model.metadata] Types are `u8` to `f64`, `bool`, `string`
 *   (text or bytes) and `array`, whose value is `[type, items]`.
 * @param {{ name: string, dtype: string | number, shape: number[], data?: ArrayBufferView, size?: number, offset?: number }[]} [model.tensors]
 *   Shapes are outermost first. A `dtype` outside `GGML_TYPES` is an id and needs `data` or `size`.
 * @param {number} [model.alignment] Written as `general.alignment` when given.
 */
export function ggufFile({ metadata = [], tensors = [], version = 3, bigEndian = false, alignment } = {}) {
  const entries = alignment === undefined ? metadata : [['general.alignment', 'u32', alignment], ...metadata];
  const multiple = alignment || 32;
  const out = new GgufOutput(version, bigEndian);
  out.raw(toBytes('GGUF'));
  out.value('u32', version);
  out.count(tensors.length);
  out.count(entries.length);
  for (const [key, type, value] of entries) {
    out.value('string', key);
    out.typeId(type);
    out.value(type, value);
  }

  let end = 0;
  const placed = tensors.map(({ name, dtype, shape, data, size, offset = roundUp(end, multiple) }) => {
    const [id, blockSize, blockBytes] = GGML_TYPES[dtype] ?? [dtype];
    out.value('string', name);
    out.value('u32', shape.length);
    for (const dimension of shape.toReversed()) out.count(dimension);
    out.value('u32', id);
    out.value('u64', offset);
    end = Math.max(
      end,
      Number(offset) + (size ?? data?.byteLength ?? (product(shape) / blockSize) * blockBytes),
    );
    return { name, data, offset: Number(offset) };
  });
  if (tensors.length) out.take(roundUp(out.length, multiple) - out.length);
  for (const tensor of placed) tensor.offset += out.length;
  return makeFile(out.buffer.subarray(0, out.length), out.length + end, placed);
}

/** A safetensors file with any header, given as text or as a value, and `dataSize` bytes after it. */
export function rawSafetensorsFile(header, dataSize = 0, placed = []) {
  const text = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  const start = Buffer.concat([toBytes(BigUint64Array.of(BigInt(text.length))), text]);
  const moved = placed.map((tensor) => ({ ...tensor, offset: tensor.offset + start.length }));
  return makeFile(start, start.length + dataSize, moved);
}

/**
 * @param {object} model
 * @param {{ name: string, dtype: string, shape: number[], data?: ArrayBufferView }[]} model.tensors
 * @param {Record<string, string> | null} [model.metadata]
 * @param {boolean} [model.padded] Pads the header to a multiple of 8 bytes, as all writers but MLX do.
 */
export function safetensorsFile({ tensors, metadata, padded = true }) {
  const members = metadata === undefined ? [] : [`"__metadata__":${JSON.stringify(metadata)}`];
  let end = 0;
  const placed = tensors.map(({ name, dtype, shape, data }) => {
    const offset = end;
    end += data?.byteLength ?? (product(shape) * Number(/\d+/.exec(dtype)?.[0] ?? 8)) / 8;
    members.push(`${JSON.stringify(name)}:${JSON.stringify({ dtype, shape, data_offsets: [offset, end] })}`);
    return { name, data, offset };
  });
  const text = `{${members.join(',')}}`;
  return rawSafetensorsFile(text + ' '.repeat(padded ? -Buffer.byteLength(text) & 7 : 0), end, placed);
}
