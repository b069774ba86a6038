#include elements
// A bare exponent: 0 is the subnormal 2^-127 and 255 is NaN. Both set the top mantissa bit.
fn tf_values(codes: vec4u) -> vec4f {
  return bitcast<vec4f>(codes * 0x800000 + vec4u(codes % 255 == vec4(0)) * 0x400000);
}
