// Eight nibbles, stored in the order 0 2 4 6 1 3 5 7.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let shifts = vec4u(0, 16, 4, 20);
  let word = vec4(tf_read(at, 4));
  return mat2x4f(vec4f((word >> shifts) % 16), vec4f((word >> (shifts + 8)) % 16));
}
