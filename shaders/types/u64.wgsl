#include longs
fn tf_value(words: vec2u) -> f32 {
  return tf_round_long(words, 0i, 0u);
}
