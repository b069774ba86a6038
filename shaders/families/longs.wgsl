#define has_elements 1
// Numbers of 64 bits, rounded to the nearest f32. The type does that in tf_value, from the low and high word.
fn tf_element(first: tf_Block, index: u32) -> f32 {
  return tf_value(tf_read8(tf_after(first, index, 8u), 0u));
}

fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  var levels: mat2x4f;
  for (var n = 0u; n < 8u; n++) {
    levels[n / 4u][n % 4u] = tf_element(block, n);
  }
  return levels;
}

// magnitude * 2^exponent, with the top bit of `sign`.
fn tf_round_long(magnitude: vec2u, exponent: i32, sign: u32) -> f32 {
  let is_short = magnitude.y == 0u;
  let words = select(magnitude, vec2(0u, magnitude.x), is_short);
  let shift = countLeadingZeros(words.y) % 32u;
  let high = (words.y << shift) | ((words.x >> (31u - shift)) >> 1u);
  let lost = u32(((high & 3u) | (words.x << shift)) != 0u);
  return tf_nearest(vec4((high >> 2u) | lost), vec4(exponent + select(34i, 2i, is_short) - i32(shift)), vec4(sign)).x;
}
