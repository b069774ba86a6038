// A weight with no values.
#define span_columns 32
#define spans 0

fn tf_weight(row: u32, column: u32) -> f32 {
  return 0.0;
}

fn tf_weight8(row: u32, group: u32) -> mat2x4f {
  return mat2x4f();
}

fn tf_dot(row: u32, span: u32) -> vec4f {
  return vec4f();
}
