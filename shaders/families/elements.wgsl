// Elements of at most 8 bits, lowest bit first. Eight of them take as many bytes as each has bits.
// The type gives them their values, in tf_values.
fn tf_block(at: u32, i: u32) -> mat2x4f {
  const width = tf_block_bytes;
  let first = tf_read(at, min(width, 4));
  var second = first >> (4 * width % 32);
  if width > 4 {
    second = tf_read(at + width / 2, (width + 1) / 2) >> (width % 2 * 4);
  }
  return mat2x4f(tf_values(tf_fields(first, width)), tf_values(tf_fields(second, width)));
}
