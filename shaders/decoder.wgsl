// The functions of wgslDecoder(), on which our own kernel is built too. Addresses are in bytes, at any alignment.
#define unit_bytes 4
#define unit_stride 1

fn tf_word(block: tf_Block, index: u32) -> u32 {
  return tf_memory(block.origin + index);
}

// Values 8 * group to 8 * group + 7 of the blocks that start at byte `base`.
fn tf_decode8(base: u32, group: u32) -> mat2x4f {
  let groups_in_block = tf_block_values / 8u;
  let at = base + group / groups_in_block * tf_block_bytes;
  return tf_eight(tf_Block(0u, at / 4u, at % 4u), group % groups_in_block * 8u);
}

fn tf_decode(base: u32, index: u32) -> f32 {
  let at = base + index / tf_block_values * tf_block_bytes;
  return tf_one_of_eight(tf_Block(0u, at / 4u, at % 4u), index % tf_block_values);
}
