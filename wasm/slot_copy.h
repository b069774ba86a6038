#pragma once

#include <memory>
#include <span>

#include "marshal.h"

namespace tensorferry {

/// A copy of the first bytes of slot 0. A vector would clear them first, a byte at a time.
class SlotCopy {
 public:
  explicit SlotCopy(size_t size) : bytes_(std::make_unique_for_overwrite<uint8_t[]>(size)), size_(size) {
    tf_copy_in(0, 0, bytes_.get(), size);
  }
  [[nodiscard]] std::span<uint8_t> bytes() const { return {bytes_.get(), size_}; }

 private:
  std::unique_ptr<uint8_t[]> bytes_;
  size_t size_;
};

}  // namespace tensorferry
