#include iq4
// f16 d | 32 nibbles
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_iq4(at + 2, i) * tf_half_at(at);
}
