// Elements of at most 32 bits, lowest bit first. Eight of them are a block, which takes as many bytes as each has
// bits. The type gives them their values in tf_values; the bits above an element are 0 there.
#define has_elements 1

// The bits of the block's eight elements.
fn tf_element_bits(block: tf_Block) -> array<vec4u, 2> {
  let width = tf_block_bytes;
  if width == 32u {
    return array(vec4(tf_read8(block, 0u), tf_read8(block, 8u)), vec4(tf_read8(block, 16u), tf_read8(block, 24u)));
  }
  if width == 16u {
    let shifts = vec4u(0, 16, 0, 16);
    return array((tf_read8(block, 0u).xxyy >> shifts) % 65536u, (tf_read8(block, 8u).xxyy >> shifts) % 65536u);
  }
  let first = tf_read(block, 0u, min(width, 4u));
  if width == 4u {
    // By way of bytes, which are the cheapest to convert.
    let even = tf_fields(first & 0xf0f0f0fu, 8u);
    let odd = tf_fields((first >> 4u) & 0xf0f0f0fu, 8u);
    return array(vec4(even.x, odd.x, even.y, odd.y), vec4(even.z, odd.z, even.w, odd.w));
  }
  var second = first >> (4u * width % 32u);
  if width > 4u {
    second = tf_read(block, width / 2u, (width + 1u) / 2u) >> (width % 2u * 4u);
  }
  return array(tf_fields(first, min(width, 8u)), tf_fields(second, min(width, 8u)));
}

#if own_levels
#else
fn tf_levels(block: tf_Block, part: u32, i: u32) -> mat2x4f {
  let bits = tf_element_bits(block);
  return mat2x4f(tf_values(bits[0]), tf_values(bits[1]));
}
#endif

// One element, without reading its neighbours. `first` is aligned to the size of an element.
fn tf_element(first: tf_Block, index: u32) -> f32 {
  let width = tf_block_bytes;
  var bits: u32;
  if 32u % width == 0u {
    var slot = first.byte * 8u / width + index;
#if swaps_nibbles
    slot ^= 1u;
#endif
    bits = tf_word(first, slot / (32u / width)) >> (slot % (32u / width) * width);
  } else {
    let bit = index % 8u * width;
    bits = tf_read(tf_after(first, index / 8u, width), bit / 8u, (bit % 8u + width + 7u) / 8u) >> (bit % 8u);
  }
  return tf_values(vec4(bits & (0xffffffffu >> (32u - width)))).x;
}
