// What every decoder is built on. Around it stand:
//   tf_group_count, tf_block_bytes   groups of 8 values, and bytes, in a block of at least 8 values
//   tf_block(at, i)                  values i to i + 7 of the block at byte `at`, from types/
//   tf_word, tf_codebook_word        the memory, from whoever uses the text
// WGSL takes a shift's amount modulo 32 at run time, which the readers rely on.

// Values 8 * group to 8 * group + 7 of the blocks that start at byte `base`.
fn tf_decode8(base: u32, group: u32) -> mat2x4f {
  return tf_block(base + group / tf_group_count * tf_block_bytes, group % tf_group_count * 8);
}

fn tf_decode(base: u32, index: u32) -> f32 {
  let values = tf_decode8(base, index / 8);
  return select(values[0], values[1], (index & 4) != 0)[index & 3];
}

// `count` bytes, 1 to 4, from any address. The bits above them are arbitrary.
fn tf_read(at: u32, count: u32) -> u32 {
  return (tf_word(at / 4) >> (at * 8)) | (tf_word((at + count - 1) / 4) << (32 - at * 8));
}

fn tf_byte(at: u32) -> u32 {
  return (tf_word(at / 4) >> (at * 8)) & 255;
}

fn tf_read8(at: u32) -> vec2u {
  let words = vec3(tf_word(at / 4), tf_word(at / 4 + 1), tf_word((at + 7) / 4));
  return (words.xy >> vec2(at * 8)) | ((words.yz << vec2(31 - at * 8)) * 2);
}

// The four lowest fields of `width` bits.
fn tf_fields(word: u32, width: u32) -> vec4u {
  return (vec4(word) >> (vec4u(0, 1, 2, 3) * width)) & vec4((1u << width) - 1);
}

fn tf_sign_extend(codes: vec4u, width: u32) -> vec4f {
  return vec4f(bitcast<vec4i>(codes << vec4(32 - width)) >> vec4(32 - width));
}

// Eight codes, a byte each: `width` bits from bit `shift` of the 8 bytes at `at`.
fn tf_codes(at: u32, shift: u32, width: u32) -> vec2u {
  return (tf_read8(at) >> vec2(shift)) & vec2(((1u << width) - 1) * 0x1010101);
}

// The 8 lowest bits, a byte each.
fn tf_bit_codes(bits: u32) -> vec2u {
  return ((vec2(bits, bits >> 4) & vec2(15)) * 0x204081) & vec2(0x1010101);
}

// (code - centre) * scale. With a half for a scale these products are exact, so a GPU that fuses them with
// a later sum still gives ggml's bits.
fn tf_centred(codes: vec2u, centre: f32, scale: f32) -> mat2x4f {
  return mat2x4f(vec4f(tf_fields(codes.x, 8)) - centre, vec4f(tf_fields(codes.y, 8)) - centre) * scale;
}

fn tf_affine(codes: vec2u, scale: f32, offset: f32) -> mat2x4f {
  return tf_centred(codes, 0, scale) + mat2x4f(vec4(offset), vec4(offset));
}

// Widens floats of `width` bits, with no subnormal f32 on the way. Lanes marked `special` keep their
// mantissa under an exponent of all ones.
fn tf_widen(codes: vec4u, width: u32, mantissa_width: u32, bias: u32, special: vec4<bool>) -> vec4f {
  let magnitude = codes & vec4((1u << (width - 1)) - 1);
  let normal = (magnitude << vec4(23 - mantissa_width)) + ((127 - bias) << 23);
  let subnormal = vec4f(magnitude) * bitcast<f32>((128 - bias - mantissa_width) << 23);
  let finite = select(normal, bitcast<vec4u>(subnormal), magnitude < vec4(1u << mantissa_width));
  let negative = (codes >> vec4(width - 1)) << vec4(31);
  return bitcast<vec4f>(select(finite, normal | vec4(0x7f800000), special) | negative);
}

// The halves in the low 16 bits of each lane.
fn tf_halves(bits: vec4u) -> vec4f {
  return tf_widen(bits, 16, 10, 15, (bits & vec4(0x7c00)) == vec4(0x7c00));
}

fn tf_half_at(at: u32) -> f32 {
  return tf_halves(vec4(tf_read(at, 2))).x;
}

fn tf_half_pair_at(at: u32) -> vec2f {
  return tf_halves(vec4(tf_read(at, 4)) >> vec4(0, 16, 0, 0)).xy;
}

// a * scale as IEEE 754 rounds it, also on GPUs that flush subnormal operands and results to zero.
fn tf_multiply(a: vec4f, scale: f32) -> vec4f {
  let product = a * scale;
  let vanished = ((bitcast<vec4u>(product) & vec4(0x7f800000)) == vec4(0)) & (bitcast<vec4u>(a) * 2 != vec4(0));
  if !any(vanished) {
    return product;
  }
  return select(product, tf_soft_multiply(bitcast<vec4u>(a), vec4(bitcast<u32>(scale))), vanished);
}

// A magnitude as mantissa * 2^exponent, where the mantissa has exactly 24 bits or is 0.
struct tf_Split {
  mantissa: vec4u,
  exponent: vec4i,
}

fn tf_split(bits: vec4u) -> tf_Split {
  let exponent = max((bits >> vec4(23)) & vec4(255), vec4(1));
  let mantissa = (bits & vec4(0x7fffffff)) - (exponent - 1) * 0x800000;
  let shift = countLeadingZeros(mantissa) - 8;
  return tf_Split(mantissa << shift, vec4i(exponent) - vec4i(shift) - 150);
}

// Multiplies finite floats in integers. The product must not overflow.
fn tf_soft_multiply(a_bits: vec4u, b_bits: vec4u) -> vec4f {
  let a = tf_split(a_bits);
  let b = tf_split(b_bits);
  // The top 30 of the product's 48 bits, from 12-bit halves; the lowest also says whether any were lost.
  let a_low = a.mantissa % 4096;
  let b_low = b.mantissa % 4096;
  let middle = a.mantissa / 4096 * b_low + b.mantissa / 4096 * a_low + a_low * b_low / 4096;
  let top = (a.mantissa / 4096 * (b.mantissa / 4096) * 64 + middle / 64) | vec4u(a.mantissa * b.mantissa % 0x40000 != vec4(0));
  let above_smallest = a.exponent + b.exponent + 18 + 149;
  let excess = max(vec4i(firstLeadingBit(top)) - 23, -above_smallest);
  let shift = vec4u(min(excess, vec4(31)));
  let rounded = (top + (vec4u(1) << (shift - 1)) - 1 + (top >> shift) % 2) >> shift;
  let magnitude = select(rounded + vec4u(above_smallest + excess) * 0x800000, vec4(0), top == vec4(0));
  return bitcast<vec4f>(magnitude | ((a_bits ^ b_bits) & vec4(0x80000000)));
}
