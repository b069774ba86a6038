// Reads the bytes of a block. Whoever uses this text provides the memory:
//   tf_word(block, index)   the word `index` words after the block's origin
//   tf_unit_bytes           the size of an element of the bound array: 4, or 16 for wide loads
//   tf_unit_stride          elements from one unit of a row to the next; 1 unless rows are interleaved
//
// In every file, a shift's amount is below 32. Naga passes a larger one on to SPIR-V, where it is undefined.

// Where a block starts: `byte` bytes into element `origin` of binding number `piece`. The two are kept apart so
// that `byte` is a constant wherever blocks are aligned. A compiler then works out every shift and index below.
struct tf_Block {
  piece: u32,
  origin: u32,
  byte: u32,
}

// The place `count * bytes` bytes further on, where `bytes` is a constant.
fn tf_after(block: tf_Block, count: u32, bytes: u32) -> tf_Block {
  if bytes % tf_unit_bytes == 0u {
    return tf_Block(block.piece, block.origin + count * (bytes / tf_unit_bytes * tf_unit_stride), block.byte);
  }
  let byte = block.byte + count * bytes % tf_unit_bytes;
  let units = count * bytes / tf_unit_bytes + byte / tf_unit_bytes;
  return tf_Block(block.piece, block.origin + units * tf_unit_stride, byte % tf_unit_bytes);
}

// The word that holds byte `offset + more` of the block.
fn tf_word_with(block: tf_Block, offset: u32, more: u32) -> u32 {
  return tf_word(block, offset / 4u + (block.byte + offset % 4u + more) / 4u);
}

// The lowest bit of that byte in its word.
fn tf_first_bit(block: tf_Block, offset: u32) -> u32 {
  return (block.byte + offset % 4u) % 4u * 8u;
}

fn tf_byte(block: tf_Block, offset: u32) -> u32 {
  return (tf_word_with(block, offset, 0u) >> tf_first_bit(block, offset)) & 255u;
}

// `count` bytes, 1 to 4. The bits above them are arbitrary.
fn tf_read(block: tf_Block, offset: u32, count: u32) -> u32 {
  let shift = tf_first_bit(block, offset);
  return (tf_word_with(block, offset, 0u) >> shift) | (tf_word_with(block, offset, count - 1u) << ((32u - shift) % 32u));
}

fn tf_read8(block: tf_Block, offset: u32) -> vec2u {
  let shift = tf_first_bit(block, offset);
  let words = vec3(tf_word_with(block, offset, 0u), tf_word_with(block, offset + 4u, 0u), tf_word_with(block, offset + 4u, 3u));
  // Shifting left in two steps leaves nothing of the next word when `shift` is 0.
  return (words.xy >> vec2(shift)) | ((words.yz << vec2(31u - shift)) << vec2(1u));
}

// Eight codes, a byte each: `width` bits from bit `shift` of each of the 8 bytes at `offset`.
fn tf_codes(block: tf_Block, offset: u32, shift: u32, width: u32) -> vec2u {
  return (tf_read8(block, offset) >> vec2(shift)) & vec2(((1u << width) - 1u) * 0x1010101u);
}

fn tf_half_at(block: tf_Block, offset: u32) -> f32 {
  return tf_half_pair(tf_read(block, offset, 2u)).x;
}
