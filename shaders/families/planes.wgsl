// Codes i to i + 7 of a part, where each 32 bytes from `offset` hold a run of 32 codes in each of their
// `width`-bit fields. A part takes at most a byte's worth of fields.
fn tf_planes(block: tf_Block, offset: u32, part: u32, i: u32, width: u32) -> vec2u {
  let part_bits = tf_part_values / 32u * width;
  let parts_in_byte = 8u / part_bits;
  let shift = part % parts_in_byte * part_bits + i / 32u * width;
  return tf_codes(tf_after(block, part / parts_in_byte, 32u), offset + i % 32u, shift, width);
}
