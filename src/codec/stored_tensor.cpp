#include "codec/stored_tensor.h"

#include "core/text.h"

namespace tensorferry {
namespace {

Status check_shape_companion(const GivenCompanion& companion, const Shape& shape, const Inputs* in_hand) {
  const PackedMatrix& stored = companion.stored;
  bool agrees = stored.dtype->kind == DtypeKind::Exact && stored.elements() == shape.size() && !shape.empty();
  if (agrees && in_hand != nullptr) {
    std::vector<uint8_t> bytes;
    stored.fetch(*in_hand, {0, shape.size()}, bytes);
    for (size_t i = 0; i < shape.size(); ++i) {
      agrees &=
          stored.dtype->to_double(&bytes[i * stored.dtype->block_bytes]) == static_cast<double>(shape[i]);
    }
  }
  if (agrees) return {};
  return fail(ErrorCode::SizeMismatch, {"its `shape` companion does not hold the location's shape."});
}

}  // namespace

Result<Location> parse_sized_location(Json described, std::string_view name) {
  TF_TRY(location, Location::parse(described["location"], name));
  const auto byte_length = described["byteLength"].size();
  if (byte_length && location.size && location.size != byte_length) {
    return fail(ErrorCode::SizeMismatch, {*byte_length, " bytes were passed, but the location's size is ",
                                          *location.size, ". Pass exactly the tensor's bytes."});
  }
  if (byte_length) location.size = byte_length;
  location.has_companions =
      described["companions"].member_count() + location.storage()["companions"].item_count() > 0;
  return std::move(location);
}

Result<std::vector<GivenCompanion>> parse_companions(Json described, const Location& weight,
                                                     const Inputs* in_hand) {
  std::vector<GivenCompanion> companions;
  for (uint32_t i = 0; i < described.member_count(); ++i) {
    const auto [role, value] = described.member(i);
    if (!std::ranges::contains(kCompanionRoles, role) || i >= kCompanionRoles.size()) {
      return fail(
          ErrorCode::InvalidArgument,
          {Quoted{role}, " is not one of the companion roles: ", comma_separated(kCompanionRoles), "."});
    }
    const std::string_view name = value["location"]["name"].text();
    const std::string_view declared = weight.declared_companion(role)["tensorId"].text();
    if (!name.empty() && !declared.empty() && name != declared) {
      return fail(ErrorCode::InvalidArgument,
                  {"its `", role, "` are ", Quoted{declared}, ", not ", Quoted{name}, "."});
    }
    auto location = parse_sized_location(value, name);
    auto stored = location ? PackedMatrix::of(*location, false) : Failure(location.error());
    if (!stored) return fail(stored.error().code, {"in its `", role, "`, ", stored.error().message});
    stored->input = i + 1;
    companions.push_back({role, std::move(*location), *stored});
    if (role == "shape") TF_CHECK(check_shape_companion(companions.back(), weight.shape, in_hand));
  }
  return companions;
}

}  // namespace tensorferry
