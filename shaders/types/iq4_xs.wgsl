#include iq4
// f16 d | the high 2 bits, then the low 4 bits, of eight scales offset by 32 | 8 runs of 32 nibbles
fn tf_block(at: u32, i: u32) -> mat2x4f {
  let header = tf_read8(at);
  let run = i / 32;
  let scale = (header.y >> (run * 4)) % 16 + (header.x >> (16 + run * 2)) % 4 * 16;
  return tf_iq4(at + 8 + run * 16, i) * (tf_halves(header.xxxx).x * (f32(scale) - 32));
}
