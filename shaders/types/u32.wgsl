#include elements
// A GPU may convert a large integer to either neighbour. Its two halves are exact, and only their sum rounds.
fn tf_values(codes: vec4u) -> vec4f {
  return vec4f(codes >> vec4(16u)) * 65536.0 + vec4f(codes % 65536u);
}
