// The true values of a weight, by output feature (`row`) and input feature (`column`).

// The stored row and column. A transposed weight is `[in, out]`, one expert below the other.
fn tf_stored(row: u32, column: u32) -> vec2u {
#if is_transposed
  let expert = select(row / tf_stored_columns, 0u, tf_rows == tf_stored_columns);
  return vec2(expert * tf_columns + column, row - expert * tf_stored_columns);
#else
  return vec2(row, column);
#endif
}

fn tf_weight(row: u32, column: u32) -> f32 {
  if column >= tf_columns {
    return 0.0;
  }
  let at = tf_stored(row, column);
#if is_scaled
  return tf_apply(vec4(tf_one(at.x, at.y)), tf_cell_at(at)).x;
#else
  return tf_one(at.x, at.y);
#endif
}

fn tf_weight8(row: u32, group: u32) -> mat2x4f {
  var values: mat2x4f;
#if reads_eights
  if group < tf_columns / 8u {
    let at = tf_stored(row, group * 8u);
    let place = tf_locate(at.x, at.y);
    values = tf_eight(place.first, place.index);
#if is_scaled
    let cell = tf_cell_at(at);
    values = mat2x4f(tf_apply(values[0], cell), tf_apply(values[1], cell));
#endif
    return values;
  }
#endif
#if reads_singly
  if group < (tf_columns + 7u) / 8u {
    for (var i = 0u; i < 8u; i++) {
      values[i / 4u][i % 4u] = tf_weight(row, group * 8u + i);
    }
  }
#endif
  return values;
}

// sum * scale, where the scale may be subnormal, which a GPU would read as 0. It is then applied in two steps,
// as its mantissa times 2^-75, and as 2^-74 with its sign.
fn tf_scale_sum(sum: f32, scale: f32) -> f32 {
  let bits = bitcast<u32>(scale);
  let is_tiny = (bits & 0x7f800000u) == 0u;
  let first_step = select(scale, f32(bits & 0x7fffffu) * 0x1p-75f, is_tiny);
  return sum * first_step * select(1.0f, bitcast<f32>((bits & 0x80000000u) | 0x1a800000u), is_tiny);
}
