// Finds the elements of one bound tensor: a weight's codes, or a companion. src/wgsl/bound_matrix.cpp gives its
// layout as settings, and defines tf_piece_at and tf_stored_word for its bindings.

// One binding of a tensor that may be split: its number, the row or element that it starts with, and the
// element of its array at which that lies.
struct tf_Piece {
  number: u32,
  first: u32,
  origin: u32,
}

// Element number `index` of the blocks that start at `first`.
struct tf_Place {
  first: tf_Block,
  index: u32,
}

fn tf_locate(row: u32, column: u32) -> tf_Place {
#if row_bytes
  let piece = tf_piece_at(row);
  return tf_Place(tf_after(tf_Block(piece.number, piece.origin, 0u), row - piece.first, tf_row_bytes), column);
#else
#if runs_down
  // The blocks of each column run down the rows, a word at a time.
  let piece = tf_piece_at(row);
  return tf_Place(tf_Block(piece.number, piece.origin + column, 0u), row - piece.first);
#else
  let element = row * tf_stored_columns + column;
  let piece = tf_piece_at(element);
  return tf_Place(tf_Block(piece.number, piece.origin, 0u), element - piece.first);
#endif
#endif
}

fn tf_word(block: tf_Block, index: u32) -> u32 {
#if raises_words
  // Zero points that were stored one too low: see LoweredZeros in src/codec/scaling.h.
  let word = tf_stored_word(block, index);
  let lowered_middle = tf_middle_word - (tf_middle_word >> (tf_block_bytes - 1u));
  let is_middle = tf_middle_word != 0u && (word == tf_middle_word || word == lowered_middle);
  return select(word + tf_word_addend, tf_middle_word, is_middle);
#else
  return tf_stored_word(block, index);
#endif
}

// Where blocks run on across rows, `row` may be 0 and `column` the index of any element.
fn tf_one(row: u32, column: u32) -> f32 {
  let place = tf_locate(row, column);
#if has_elements
  return tf_element(place.first, place.index);
#else
  return tf_one_of_eight(place.first, place.index);
#endif
}
