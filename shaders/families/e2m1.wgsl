// The eight E2M1 nibbles of a word, divided by 8192. Only the sign bits of `signs` are read.
// Each magnitude is renumbered as the 3-bit exponent and top mantissa bit of a normal half, all eight at once:
// 0 stays 0, the subnormal 1 becomes 2, and 2 to 7 become 4 to 9.
fn tf_e2m1(word: u32, signs: u32) -> mat2x4f {
  let above_one = ((word >> 1u) | (word >> 2u)) & 0x11111111u;
  let halves = (word & 0x77777777u) + above_one + ((word & 0x11111111u) | above_one);
  // The halves' upper bytes, for the even and the odd nibbles. Pair n then holds nibbles n and n + 4.
  let bytes = (vec2(halves << 1u, halves >> 3u) & vec2(0x1e1e1e1eu)) | (vec2(signs << 4u, signs) & vec2(0x80808080u));
  let pairs = vec4(bytes << vec2(8u), bytes) & vec4(0xff00ff00u);
  return transpose(mat4x2f(unpack2x16float(pairs.x), unpack2x16float(pairs.y), unpack2x16float(pairs.z), unpack2x16float(pairs.w)));
}

// Eight codes, a byte each, doubled to be whole numbers. Code 8 is +0 in ggml.
fn tf_doubled_e2m1(codes: vec2u) -> mat2x4f {
  let word = codes.x | (codes.y << 4u);
  let mixed = tf_e2m1(word, word & ((word & 0x77777777u) + 0x77777777u));
  return mat2x4f(vec4(mixed[0].xz, mixed[1].xz), vec4(mixed[0].yw, mixed[1].yw)) * 16384.0;
}
