// Makes Tensors of a caller's locations, as js/load/in-hand.ts passes them.
#include <emscripten/bind.h>

#include "marshal.h"
#include "model_handle.h"
#include "scheme/storage_of.h"
#include "tensor/location.h"
#include "tensor/names.h"

namespace tensorferry {
namespace {

/// Each weight is followed by its companions. A `byte_length` is that of the bytes in hand; negative for
/// none.
class TensorsInHand : public ModelHandle {
 public:
  TensorsInHand() { tensors = list_; }

  /// Returns the weight's index, or -1.
  int32_t add(std::string location, const std::string& name, double byte_length) {
    weight_ = static_cast<TensorIndex>(list_->size());
    declared_.clear();
    const auto added = [&]() -> Status {
      TF_TRY(document, JsonDocument::parse(std::move(location)));
      TF_CHECK(push(document->root(), name, byte_length));
      TF_TRY(declared, declared_companions(document->root()));
      for (const auto& [role, tensor] : declared) declared_.emplace_back(role, tensor);
      return {};
    }();
    return succeeded(added ? added : in_tensor(name, added.error())) ? static_cast<int32_t>(weight_) : -1;
  }

  /// Adds a companion of the last weight.
  bool add_companion(const std::string& role_name, std::string location, double byte_length) {
    return about_weight([&]() -> Status {
      TF_TRY(role, companion_role(role_name));
      TF_TRY(document, JsonDocument::parse(std::move(location)));
      const std::string_view name = document->root()["name"].text();
      for (const auto& [declared_role, declared] : declared_) {
        if (declared_role != role || name.empty() || declared.empty() || name == declared) continue;
        return fail(ErrorCode::InvalidArgument,
                    {"its `", role_name, "` are ", Quoted{declared}, ", not ", Quoted{name}, "."});
      }
      if (const auto pushed = push(document->root(), name, byte_length); !pushed)
        return fail(pushed.error().code, {"in its `", role_name, "`, ", pushed.error().message});
      weight().add_companion(role, static_cast<TensorIndex>(list_->size() - 1));
      return {};
    }());
  }

  /// Fails unless the last weight has every companion that its location declares.
  bool require_companions() {
    for (const auto& [role, name] : declared_) {
      if (!weight().companion(role)) return about_weight(missing_companion(role));
    }
    return true;
  }

  /// For questions about the last weight, which has no bytes: it counts as having what it declares.
  void assume_companions() {
    for (const auto& [role, name] : declared_) weight().add_companion(role, weight_);
  }

 private:
  Tensor& weight() { return (*list_)[weight_]; }

  bool about_weight(const Status& status) {
    return succeeded(status ? status : in_tensor(weight().name, status.error()));
  }

  Status push(Json location, std::string_view name, double byte_length) {
    TF_TRY(tensor, read_location(location, name));
    if (tensor.dtype == nullptr) return Failure(tensor.problem());
    if (byte_length >= 0) {
      const uint64_t size = to_size(byte_length);
      if (tensor.size.value_or(size) != size) {
        return fail(ErrorCode::SizeMismatch, {size, " bytes were passed, but the location's size is ",
                                              *tensor.size, ". Pass exactly the tensor's bytes."});
      }
      tensor.size = size;
    }
    list_->push_back(std::move(tensor));
    return {};
  }

  std::shared_ptr<Tensors> list_ = std::make_shared<Tensors>();
  TensorIndex weight_ = 0;
  std::vector<std::pair<CompanionRole, std::string>> declared_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(in_hand) {
  emscripten::class_<TensorsInHand, emscripten::base<ModelHandle>>("TensorsInHand")
      .constructor()
      .function("add(location, name, byteLength)", &TensorsInHand::add)
      .function("addCompanion(role, location, byteLength)", &TensorsInHand::add_companion)
      .function("requireCompanions", &TensorsInHand::require_companions)
      .function("assumeCompanions", &TensorsInHand::assume_companions);
}

}  // namespace tensorferry
