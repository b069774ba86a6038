#include shorts
fn tf_values(codes: vec4u) -> vec4f {
  return tf_halves(codes);
}
