#include signed_bytes
// f16 d | f16 sum | 32 signed bytes
fn tf_block(at: u32, i: u32) -> mat2x4f {
  return tf_signed_bytes(at + 4 + i) * tf_half_at(at);
}
