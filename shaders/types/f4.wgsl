#include e2m1
#define own_levels 1
#include elements
// E2M1, with no infinity or NaN. Code 8 is -0. All levels share the scale that tf_e2m1 leaves out.
#define run_values 64
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let word = tf_read(block, 0u, 4u);
  return tf_e2m1(word, word);
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return vec2f(8192, 0);
}

fn tf_values(codes: vec4u) -> vec4f {
  let word = dot(codes, vec4u(1, 16, 256, 4096));
  return tf_e2m1(word, word)[0] * 8192.0;
}
