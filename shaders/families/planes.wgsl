// Codes i to i + 7 of 256, where each 32 bytes hold a run of 32 codes in each of their `width`-bit fields.
fn tf_planes(at: u32, i: u32, width: u32) -> vec2u {
  let bit = i / 32 * width;
  return tf_codes(at + bit / 8 * 32 + i % 32, bit % 8, width);
}
