#define part_values 32
#define run_values 32
#define tiny_scales 1
// f32 d | 256 signed bytes | 16 sums
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  return tf_signed_bytes(tf_read8(tf_after(block, part, 32u), 4u + i));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return vec2(bitcast<f32>(tf_read(block, 0u, 4u)), 0.0);
}
