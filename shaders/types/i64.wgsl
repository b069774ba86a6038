#include longs
fn tf_value(words: vec2u) -> f32 {
  let negated = ~words + vec2(1u, u32(words.x == 0u));
  return tf_round_long(select(words, negated, words.y >= 0x80000000u), 0i, words.y);
}
