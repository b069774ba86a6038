#include elements
fn tf_values(codes: vec4u) -> vec4f {
  return tf_sign_extend(codes, tf_block_bytes);
}
