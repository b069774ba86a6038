// Turns codes and small floats into f32, exactly.

// Field number `n` of `width` bits.
fn tf_field(word: u32, n: u32, width: u32) -> u32 {
  return (word >> (n * width)) & ((1u << width) - 1u);
}

// The four lowest fields of `width` bits, at most 8.
fn tf_fields(word: u32, width: u32) -> vec4u {
  return (vec4(word) >> (vec4u(0, 1, 2, 3) * width)) & vec4((1u << width) - 1u);
}

// The 8 lowest bits, a byte each.
fn tf_bit_codes(bits: u32) -> vec2u {
  return ((vec2(bits, bits >> 4u) & vec2(15u)) * 0x204081u) & vec2(0x1010101u);
}

fn tf_sign_extend(codes: vec4u, width: u32) -> vec4f {
  return vec4f(bitcast<vec4i>(codes << vec4(32u - width)) >> vec4(32u - width));
}

// GPUs convert a byte of a word to a float in one instruction, so codes are kept a byte each until here.
fn tf_unsigned_bytes(codes: vec2u) -> mat2x4f {
  return mat2x4f(vec4f(tf_fields(codes.x, 8u)), vec4f(tf_fields(codes.y, 8u)));
}

fn tf_four_signed_bytes(word: u32) -> vec4f {
  return vec4f(bitcast<vec4i>(vec4(word) << vec4u(24, 16, 8, 0)) >> vec4(24u));
}

fn tf_signed_bytes(codes: vec2u) -> mat2x4f {
  return mat2x4f(tf_four_signed_bytes(codes.x), tf_four_signed_bytes(codes.y));
}

// code - centre, for codes below 128. Adding to a whole word centres four codes on 128 at once, and flipping
// their top bits makes signed bytes of them.
fn tf_centred(codes: vec2u, centre: u32) -> mat2x4f {
  return tf_signed_bytes((codes + (128u - centre) * 0x1010101u) ^ vec2(0x80808080u));
}

// Widens floats of `width` bits, with no subnormal f32 on the way. Lanes marked `special` keep their
// mantissa under an exponent of all ones.
fn tf_widen(codes: vec4u, width: u32, mantissa_width: u32, bias: u32, special: vec4<bool>) -> vec4f {
  let magnitude = codes & vec4((1u << (width - 1u)) - 1u);
  let normal = (magnitude << vec4(23u - mantissa_width)) + ((127u - bias) << 23u);
  let subnormal = vec4f(magnitude) * bitcast<f32>((128u - bias - mantissa_width) << 23u);
  let finite = select(normal, bitcast<vec4u>(subnormal), magnitude < vec4(1u << mantissa_width));
  let negative = (codes >> vec4(width - 1u)) << vec4(31u);
  return bitcast<vec4f>(select(finite, normal | vec4(0x7f800000u), special) | negative);
}

// The halves in the low 16 bits of each lane, by integer operations alone.
fn tf_halves(bits: vec4u) -> vec4f {
  return tf_widen(bits, 16u, 10u, 15u, (bits & vec4(0x7c00u)) == vec4(0x7c00u));
}

// The two halves of a word. A GPU's own conversion is exact, except that it may flush subnormals to zero.
fn tf_half_pair(word: u32) -> vec2f {
#if flush_halves
  return unpack2x16float(word);
#else
#if hardware_halves
  // A subnormal is given the smallest normal exponent, which adds 2^-14 to it. That is taken off afterwards.
  let lift = (~((word & 0x7c007c00u) + 0x7c007c00u) & 0x80008000u) >> 5u;
  let magnitudes = unpack2x16float((word & 0x7fff7fffu) | lift) - unpack2x16float(lift);
  return bitcast<vec2f>(bitcast<vec2u>(magnitudes) | (vec2(word << 16u, word) & vec2(0x80000000u)));
#else
  return tf_halves(vec4(word, word >> 16u, 0u, 0u)).xy;
#endif
#endif
}
