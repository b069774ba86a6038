// Gives every output of a load its `{ buffer, offset, size }`, before any data moves.
#pragma once

#include "plan/request.h"

namespace tensorferry {

/// A GPU buffer or an array. JavaScript makes ours, each when it is first needed.
struct Buffer {
  uint64_t size = 0;
  bool is_callers = false;
  bool writable = true;  ///< It has COPY_DST usage.
  bool bindable = true;  ///< It has STORAGE usage.
};

struct Place {
  static constexpr uint32_t kNowhere = UINT32_MAX;

  uint32_t buffer = kNowhere;
  uint64_t offset = 0;
  uint64_t size = 0;  ///< Without padding.
};

/// What an output takes of a GPU buffer of ours. An empty binding is not allowed.
constexpr uint64_t padded_size(uint64_t size) {
  return size == 0 ? kBufferPadding : round_up(size, kBufferPadding);
}

/// Why an output cannot be placed.
struct Refusal {
  uint32_t output = 0;
  Error error;
};

struct Placement {
  /// Puts an output in one of the caller's buffers, if it fits there.
  Status aim(uint32_t output, uint32_t buffer, uint64_t offset);
  /// Checks the caller's places against each other, and makes room for all the other outputs. An output that
  /// is refused for its size stays nowhere.
  std::vector<Refusal> complete(const Config& config);

  std::vector<Buffer> buffers;
  std::vector<Place> places;  ///< By output, counted across the load.
};

/// The error for a `target` that has this problem.
Failure bad_target(const char* problem, uint64_t size);

}  // namespace tensorferry
