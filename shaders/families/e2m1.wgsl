// Four E2M1 codes, a byte each, doubled to be whole numbers. Code 8 is +0 in ggml.
fn tf_doubled_e2m1(word: u32) -> vec4f {
  let codes = tf_fields(word, 8);
  let levels = vec4i((vec4u(0xc8643210) >> (codes * 4)) % 16);
  return vec4f(select(levels, -levels, codes > vec4(7)));
}
