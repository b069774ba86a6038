// Base-3 digit `n`, less one, of four bytes. A byte is a fraction of 256; tripling it brings up its next digit.
fn tf_trits(word: u32, n: u32) -> vec4f {
  let power = select(0x1b090301u >> (n * 8), 81, n == 4);
  return vec4f(tf_fields(word, 8) * power % 256 * 3 / 256) - 1;
}

// 52 bytes of digits | f16 d. Bytes 0-31 give five runs of 32, bytes 32-47 five of 16, and bytes 48-51 four of 4.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  var byte = i % 32;
  var digits = vec2(i / 32);
  if i >= 240 {
    byte = 44;
    digits = (i - 240) / 4 + vec2u(0, 1);
  } else if i >= 160 {
    byte = 32 + i % 16;
    digits = vec2(i / 16 - 10);
  }
  let words = tf_read8(at + byte);
  return mat2x4f(tf_trits(select(words.x, words.y, i >= 240), digits.x), tf_trits(words.y, digits.y)) * tf_half_at(at + 52);
}
