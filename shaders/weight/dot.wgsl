// Four rows times the caller's vector, one span of columns at a time. The vector is read once for the four.
//
// A span is whole blocks, or one part of a large block, and is cut into runs whose values share their scales. Each
// run sums level * x, and its scales are applied to that sum. The code is unrolled, so that every offset within a
// span is a constant: a compiler then loads each word once, and unpacks each scale once.

fn tf_dot(row: u32, span: u32) -> vec4f {
  // Rows past the last repeat it.
  let rows = select(min(row + vec4u(0, 1, 2, 3), vec4(tf_rows - 1u)), row + vec4u(0, 1, 2, 3), tf_rows % 4u == 0u);
  var sums = vec4f();
#if has_runs
#if has_odd_spans
  if span >= tf_columns / tf_span_columns || !tf_runs_share_cells(row, span) {
    return tf_dot_by_groups(rows, span);
  }
#endif
#repeat runs_in_span
  sums += tf_run_dots(rows, span, $ * tf_run_columns);
#else
  sums = tf_dot_by_groups(rows, span);
#endif
  return sums;
}

#if has_odd_spans
// The general way, from the weight's values: for the end of a row, and for layouts without runs.
fn tf_dot_by_groups(rows: vec4u, span: u32) -> vec4f {
  var sums = vec4f();
  let end = min((span + 1u) * tf_span_columns, tf_columns);
  for (var column = span * tf_span_columns; column < end; column += 8u) {
    // What lies past the end of the vector may not be a number, so it is not even multiplied by 0.
    let columns = column + vec4u(0, 1, 2, 3);
    let low = select(vec4f(), tf_vector(column / 4u), columns < vec4(tf_columns));
    let high = select(vec4f(), tf_vector(min(column + 4u, tf_columns - 1u) / 4u), columns + 4u < vec4(tf_columns));
    for (var i = 0u; i < 4u; i++) {
      let values = tf_weight8(rows[i], column / 8u);
      sums[i] += dot(values[0], low) + dot(values[1], high);
    }
  }
  return sums;
}
#endif

#if has_runs
// A group index may give each column another cell, but most just count the groups off in order.
fn tf_runs_share_cells(row: u32, span: u32) -> bool {
  var differences = 0u;
#if has_groups
  let place = tf_groups_locate(0u, tf_stored(row, span * tf_span_columns)[tf_grouped_axis]);
  let entry_words = tf_groups_block_bytes / 32u;
  let first = tf_groups_after(place.first, place.index / tf_span_columns, tf_span_columns * entry_words * 4u);
#repeat span_columns
  differences |= tf_groups_word(first, $ * entry_words) ^ tf_groups_word(first, $ / tf_run_columns * tf_run_columns * entry_words);
#endif
  return differences == 0u;
}

// The sum of the vector's elements that meet a run: what a zero point or an offset is multiplied by.
fn tf_run_inputs(span: u32, start: u32) -> f32 {
  let first = span * (tf_span_columns / 4u) + start / 4u;
  var sums = tf_vector(first) + tf_vector(first + 1u);
#repeat later_groups_in_run
  sums += tf_vector(first + 2u * $ + 2u) + tf_vector(first + 2u * $ + 3u);
  return sums.x + sums.y + sums.z + sums.w;
}

// The run that starts at column `start` of the span, for each row.
fn tf_run_dots(rows: vec4u, span: u32, start: u32) -> vec4f {
  var sums = vec4f();
#if reads_across
#repeat run_columns
  sums += tf_four_at(rows.x, span * tf_span_columns + start + $) * tf_vector(span * (tf_span_columns / 4u) + (start + $) / 4u)[$ % 4u];
#else
#repeat rows_at_once
  sums[$] = tf_run_dot(rows[$], span, start);
#endif
#if is_scaled
#repeat rows_at_once
  sums[$] = tf_apply_to_sums(sums[$], tf_run_inputs(span, start), tf_cell_at(tf_stored(rows[$], span * tf_span_columns + start)));
#endif
  return sums;
}

#if reads_across
// The codes of four rows in one column, which share a word.
fn tf_four_at(row: u32, column: u32) -> vec4f {
  let at = tf_stored(row, column);
  let place = tf_locate(at.x, at.y);
  return tf_four(tf_after(place.first, place.index / 8u, tf_block_bytes), place.index / 4u % 2u);
}
#else
fn tf_run_dot(row: u32, span: u32, start: u32) -> f32 {
  let at = tf_stored(row, span * tf_span_columns);
  let place = tf_locate(at.x, at.y);
  let stride = max(tf_span_columns, tf_block_values);
  let first = tf_after(place.first, place.index / stride, stride / tf_block_values * tf_block_bytes);
  let part = place.index % stride / tf_span_columns;
  var sum = 0.0f;
#repeat groups_in_run
  sum = tf_add_group(sum, first, part, span, start + 8u * $);
#if run_values
  let factors = tf_factors(tf_after(first, start / tf_block_values, tf_block_bytes), part, start % tf_block_values);
#if tiny_scales
  sum = tf_scale_sum(sum, factors.x);
#else
  sum *= factors.x;
#endif
#if has_offsets
  sum += factors.y * tf_run_inputs(span, start);
#endif
#endif
  return sum;
}

// Adds level * x for columns `i` to `i + 7` of the span, as one chain of multiply-adds.
fn tf_add_group(sum: f32, first: tf_Block, part: u32, span: u32, i: u32) -> f32 {
  let levels = tf_levels(tf_after(first, i / tf_block_values, tf_block_bytes), part, i % tf_block_values);
  let index = span * (tf_span_columns / 4u) + i / 4u;
  let low = levels[0] * tf_vector(index);
  let high = levels[1] * tf_vector(index + 1u);
  return sum + low.x + low.y + low.z + low.w + high.x + high.y + high.z + high.w;
}
#endif
#endif
