#include elements
// A bare exponent: 0 is the subnormal 2^-127 and 255 is NaN. Both set the top mantissa bit.
fn tf_values(codes: vec4u) -> vec4f {
  return bitcast<vec4f>(codes * 0x800000u + vec4u((codes == vec4(0u)) | (codes == vec4(255u))) * 0x400000u);
}
