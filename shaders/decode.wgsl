// The one kernel: decodes a step of any type to f32 or f16. In front of it stand a type's decoder and the
// setting is_scaled, which keeps the code for companions out of the pipelines of tensors that have none.

// src/gpu/task.h has the same layout, and says what each field means.
struct Task {
  count: u32,
  out_word: u32,
  flags: u32,
  job: u32,
  codes: u32,
  codebook: u32,
  row_bytes: u32,
  skip: u32,
  first_column: u32,
  columns: u32,
  scales: u32,
  zeros: u32,
  biases: u32,
  row_cells: u32,
  row_factors: u32,
  column_groups: u32,
  block_columns: u32,
  zero: f32,
  factor: f32,
  tail: u32,
}

const TO_F16 = 1u;
const THROUGH_F16 = 2u;
const DOWN_ROWS = 4u;
const EIGHT_SHARE_A_CELL = 8u;
const ABSENT = 0xffffffffu;

@group(0) @binding(0) var<uniform> task: Task;
@group(0) @binding(1) var<storage, read> staged: array<u32>;
@group(0) @binding(2) var<storage, read_write> out_vectors: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> out_words: array<u32>;
@group(0) @binding(3) var<storage, read_write> overflowed_job: atomic<u32>;

fn tf_memory(index: u32) -> u32 {
  return staged[index];
}

fn tf_codebook_word(index: u32) -> u32 {
  return staged[task.codebook + index];
}

fn has(flag: u32) -> bool {
  return (task.flags & flag) != 0;
}

// The bits of the nearest halves. A finite value that has none is reported.
fn narrow(values: vec4f) -> vec4u {
  let magnitude = bitcast<vec4u>(values) & vec4(0x7fffffffu);
  if any((magnitude >= vec4(0x477ff000u)) & (magnitude < vec4(0x7f800000u))) {
    atomicMax(&overflowed_job, task.job + 1u);
  }
  return tf_narrow(values);
}

#if is_scaled
// Applies the cell of the value at row and column `at`.
fn scaled(codes: vec4f, at: vec2u) -> vec4f {
  var cell = staged[task.row_cells + at.x];
  if task.column_groups == ABSENT {
    cell += at.y / task.block_columns;
  } else {
    cell += staged[task.column_groups + at.y];
  }
  var zero = task.zero;
  if task.zeros != ABSENT {
    zero = bitcast<f32>(staged[task.zeros + cell]);
  }
  var values = tf_scale_codes(codes, zero, bitcast<f32>(staged[task.scales + cell]));
  if task.biases != ABSENT {
    // `tail` is 0 here.
    values = tf_fenced(values, task.tail) + bitcast<f32>(staged[task.biases + cell]);
  }
  var factor = task.factor;
  if task.row_factors != ABSENT {
    factor = bitcast<f32>(staged[task.row_factors + at.x]);
  }
  if factor != 1.0 {
    values = tf_multiply(values, factor);
  }
  if has(THROUGH_F16) {
    values = tf_halves(narrow(values));
  }
  return values;
}

// Each column is one stream of bits, whose words are `columns` apart. A code may cross into the next.
fn code_down_rows(at: vec2u) -> f32 {
  let width = min(tf_block_bytes, 8u);
  let bit = task.skip * width % 32u + at.x * width;
  let word = (task.codes + (bit / 32u * task.columns + at.y) * 4u) / 4u;
  var code = staged[word] >> (bit % 32u);
  if 32u % width != 0u && bit % 32u + width > 32u {
    code |= staged[word + task.columns] << ((32u - bit) % 32u);
  }
  return f32(tf_field(code, 0u, width));
}
#endif

// The row, counted from the step's first, and the column of the step's value `index`.
fn place(index: u32) -> vec2u {
  if task.columns == 0 {
    return vec2(0u);
  }
  return vec2((task.first_column + index) / task.columns, (task.first_column + index) % task.columns);
}

// The byte address of the blocks that hold a value, and the value's index in them.
fn address(index: u32, at: vec2u) -> vec2u {
  return select(vec2(task.codes + at.x * task.row_bytes, at.y), vec2(task.codes, task.skip + index), task.row_bytes == 0);
}

fn eight_values(index: u32) -> mat2x4f {
  let at = place(index);
  let blocks = address(index, at);
#if is_scaled
  var values: mat2x4f;
  if has(DOWN_ROWS) {
    for (var i = 0u; i < 8u; i++) {
      values[i / 4u][i % 4u] = code_down_rows(at + vec2(0u, i));
    }
  } else {
    values = tf_decode8(blocks.x, blocks.y / 8u);
  }
  if has(EIGHT_SHARE_A_CELL) {
    return mat2x4f(scaled(values[0], at), scaled(values[1], at));
  }
  for (var i = 0u; i < 8u; i++) {
    values[i / 4u][i % 4u] = scaled(vec4(values[i / 4u][i % 4u]), at + vec2(0u, i)).x;
  }
  return values;
#else
  return tf_decode8(blocks.x, blocks.y / 8u);
#endif
}

// The value is in every lane.
fn one_value(index: u32) -> vec4f {
  let at = place(index);
  let blocks = address(index, at);
#if is_scaled
  var code: f32;
  if has(DOWN_ROWS) {
    code = code_down_rows(at);
  } else {
    code = tf_decode(blocks.x, blocks.y);
  }
  return scaled(vec4(code), at);
#else
  return vec4(tf_decode(blocks.x, blocks.y));
#endif
}

// Eight values an invocation, for a step whose rows, length and output are all aligned to that.
@compute @workgroup_size(128)
fn decode_aligned(@builtin(global_invocation_id) id: vec3u) {
  if id.x * 8 >= task.count {
    return;
  }
  let values = eight_values(id.x * 8);
  let first = task.out_word / 4;
  if has(TO_F16) {
    let low = narrow(values[0]);
    let high = narrow(values[1]);
    out_vectors[first + id.x] = vec4(low.xz, high.xz) | (vec4(low.yw, high.yw) << vec4(16u));
  } else {
    out_vectors[first + id.x * 2] = bitcast<vec4u>(values[0]);
    out_vectors[first + id.x * 2 + 1] = bitcast<vec4u>(values[1]);
  }
}

// One output word an invocation, for any step. The spare half of a last word keeps what it held.
@compute @workgroup_size(128)
fn decode_ragged(@builtin(global_invocation_id) id: vec3u) {
  let per_word = select(1u, 2u, has(TO_F16));
  if id.x * per_word >= task.count {
    return;
  }
  var word = out_words[task.out_word + id.x];
  for (var i = 0u; i < min(per_word, task.count - id.x * per_word); i++) {
    let value = one_value(id.x * per_word + i);
    if has(TO_F16) {
      word = insertBits(word, narrow(value).x, 16u * i, 16u);
    } else {
      word = bitcast<u32>(value.x);
    }
  }
  out_words[task.out_word + id.x] = word;
}

// Writes one to three bytes, which the queue cannot do without overwriting their neighbours.
@compute @workgroup_size(1)
fn write_tail() {
  _ = &staged;
  _ = &overflowed_job;
  out_words[task.out_word] = insertBits(out_words[task.out_word], task.tail, 0u, task.count * 8u);
}

// Spreads staged lines of `columns` words, `row_bytes` apart, which would take the queue a call for each.
@compute @workgroup_size(128)
fn write_lines(@builtin(global_invocation_id) id: vec3u) {
  _ = &overflowed_job;
  if id.x < task.count {
    let at = id.x / task.columns * (task.row_bytes / 4u) + id.x % task.columns;
    out_words[task.out_word + at] = staged[task.codes / 4u + id.x];
  }
}
