#define has_fours 1
#define has_elements 1
// Eight nibbles, stored in the order 0 2 4 6 1 3 5 7. These are the first four, or with `half` 1 the last.
fn tf_four(block: tf_Block, half: u32) -> vec4f {
  let word = tf_read(block, 0u, 4u) >> (half * 8u);
  return vec4f(vec4(tf_fields(word & 0xf0f0f0fu, 8u).xz, tf_fields((word >> 4u) & 0xf0f0f0fu, 8u).xz));
}

fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return mat2x4f(tf_four(block, 0u), tf_four(block, 1u));
}

fn tf_element(first: tf_Block, index: u32) -> f32 {
  return f32(tf_field(tf_read(tf_after(first, index / 8u, 4u), 0u, 4u), index % 2u * 4u + index / 2u % 4u, 4u));
}
