#include elements
// By halves, like u32.wgsl.
fn tf_values(codes: vec4u) -> vec4f {
  return tf_sign_extend(codes >> vec4(16u), 16u) * 65536.0 + vec4f(codes % 65536u);
}
