#include iq3
// f16 d | 64 low index bytes | a high bit an index | 32 sign bytes | a 4-bit scale for each 32 values
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let high = tf_fields(tf_byte(at + 66 + i / 32) >> (i % 32 / 4), 1);
  let indices = tf_fields(tf_read(at + 2 + i / 4, 2), 8) + high * 256;
  return tf_iq3(indices.xy, tf_byte(at + 74 + i / 8), tf_half_at(at), tf_nibble(at + 106, i / 32));
}

fn tf_iq3_levels(ranks: vec4u) -> vec4u {
  return ranks * 2 + 1;
}
