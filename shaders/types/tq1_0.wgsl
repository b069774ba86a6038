#define part_values 32
#define run_values 32
// Base-3 digit `n`, less one, of four bytes. A byte is a fraction of 256; tripling it brings up its next digit.
fn tf_trits(word: u32, n: u32) -> vec4f {
  let power = select(tf_field(0x1b090301u, n % 4u, 8u), 81u, n == 4u);
  return vec4f(tf_fields(word, 8u) * power % 256u * 3u / 256u) - 1.0;
}

// 52 bytes of digits | f16 d. Bytes 0-31 give five runs of 32, bytes 32-47 five of 16, and bytes 48-51 four of 4.
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let index = part * 32u + i;
  var byte = i;
  var digits = vec2(part);
  if index >= 240u {
    byte = 44u;
    digits = (index - 240u) / 4u + vec2u(0, 1);
  } else if index >= 160u {
    byte = 32u + i % 16u;
    digits = vec2(index / 16u - 10u);
  }
  let words = tf_read8(block, byte);
  return mat2x4f(tf_trits(select(words.x, words.y, index >= 240u), digits.x), tf_trits(words.y, digits.y));
}

fn tf_factors(block: tf_Block, part: u32, i: u32) -> vec2f {
  return vec2(tf_half_at(block, 52u), 0.0);
}
