// Arithmetic that rounds as IEEE 754 says. WGSL lets a GPU flush subnormal numbers to zero, divide inexactly,
// and narrow to a half in either direction, so those cases are done in integers.

fn tf_multiply(a: vec4f, scale: f32) -> vec4f {
  let product = a * scale;
  let vanished = ((bitcast<vec4u>(product) & vec4(0x7f800000u)) == vec4(0u)) & (bitcast<vec4u>(a) * 2u != vec4(0u));
  if !any(vanished) {
    return product;
  }
  return select(product, tf_soft_multiply(bitcast<vec4u>(a), vec4(bitcast<u32>(scale))), vanished);
}

// A magnitude as mantissa * 2^exponent, where the mantissa has exactly 24 bits or is 0.
struct tf_Split {
  mantissa: vec4u,
  exponent: vec4i,
}

fn tf_split(bits: vec4u) -> tf_Split {
  let exponent = max((bits >> vec4(23u)) & vec4(255u), vec4(1u));
  let mantissa = (bits & vec4(0x7fffffffu)) - (exponent - 1u) * 0x800000u;
  let shift = countLeadingZeros(mantissa) - 8u;
  return tf_Split(mantissa << shift, vec4i(exponent) - vec4i(shift) - 150i);
}

// Drops the lowest `shift` bits, 1 to 31, rounding to nearest even.
fn tf_round_off(bits: vec4u, shift: vec4u) -> vec4u {
  return (bits + (vec4(1u) << (shift - 1u)) - 1u + (bits >> shift) % 2u) >> shift;
}

// The float nearest to top * 2^exponent, with the top bit of `sign`. `top` is 0, or has 26 to 30 bits, of which
// the lowest is set if any were lost below it.
fn tf_nearest(top: vec4u, exponent: vec4i, sign: vec4u) -> vec4f {
  let above_smallest = exponent + 149i;
  let excess = max(vec4i(firstLeadingBit(top)) - 23i, -above_smallest);
  let rounded = tf_round_off(top, vec4u(clamp(excess, vec4(1i), vec4(31i))));
  let magnitude = min(rounded + min(vec4u(above_smallest + excess), vec4(255u)) * 0x800000u, vec4(0x7f800000u));
  return bitcast<vec4f>(select(magnitude, vec4(0u), top == vec4(0u)) | (sign & vec4(0x80000000u)));
}

// Multiplies finite floats.
fn tf_soft_multiply(a_bits: vec4u, b_bits: vec4u) -> vec4f {
  let a = tf_split(a_bits);
  let b = tf_split(b_bits);
  // The top 30 of the product's 48 bits, from 12-bit halves.
  let a_low = a.mantissa % 4096u;
  let b_low = b.mantissa % 4096u;
  let middle = a.mantissa / 4096u * b_low + b.mantissa / 4096u * a_low + a_low * b_low / 4096u;
  let top = a.mantissa / 4096u * (b.mantissa / 4096u) * 64u + middle / 64u;
  let lost = vec4u(a.mantissa * b.mantissa % 0x40000u != vec4(0u));
  return tf_nearest(top | lost, a.exponent + b.exponent + 18i, a_bits ^ b_bits);
}

// The bits of the nearest halves. A value that is too large becomes infinite.
fn tf_narrow(values: vec4f) -> vec4u {
  let bits = bitcast<vec4u>(values);
  let magnitude = bits & vec4(0x7fffffffu);
  let is_subnormal = magnitude < vec4(0x38800000u);
  let unrounded = select(magnitude - 0x38000000u, (magnitude & vec4(0x7fffffu)) | vec4(0x800000u), is_subnormal);
  let shift = select(vec4(13u), min(126u - (magnitude >> vec4(23u)), vec4(31u)), is_subnormal);
  let half = min(tf_round_off(unrounded, shift), vec4(0x7c00u)) | ((bits >> vec4(16u)) & vec4(0x8000u));
  return select(half, vec4(0x7e00u), magnitude > vec4(0x7f800000u));
}

// The same values, of which the compiler knows nothing, so that it cannot fuse their making with a later sum.
// `zero` is 0, but comes from memory.
fn tf_fenced(values: vec4f, zero: u32) -> vec4f {
  return bitcast<vec4f>(bitcast<vec4u>(values) ^ vec4(zero));
}

// (code - zero) * scale. Subtracting 0 would be harmless, but for a GPU flushing subnormal codes.
fn tf_scale_codes(codes: vec4f, zero: f32, scale: f32) -> vec4f {
  return tf_multiply(select(codes - zero, codes, zero == 0.0), scale);
}
