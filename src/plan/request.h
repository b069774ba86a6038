// What the planner is asked.
#pragma once

#include "tensor/tensor.h"

namespace tensorferry {

enum class Destination : uint8_t {
  Gpu,
  Array,
  Sink,  ///< Values are looked at, and kept nowhere.
};

/// What holds for every tensor of a load.
struct Config {
  /// The most bytes that one output may have. Under `split`, that is what can be bound.
  [[nodiscard]] uint64_t output_limit() const;
  /// The most bytes of a buffer whose size we are free to choose.
  [[nodiscard]] uint64_t chosen_buffer_limit() const;

  Destination destination = Destination::Gpu;
  uint64_t max_buffer_bytes = kMaxSize;
  uint64_t max_binding_bytes = kMaxSize;
  uint64_t binding_alignment = 256;
  bool split = false;
  bool pack = false;
  bool input_on_gpu = false;  ///< The tensor's own bytes are in a buffer of the caller's.
};

/// The buffers that we make are a multiple of this, and never empty.
inline constexpr uint64_t kBufferPadding = 16;

/// Who decodes for the GPU. `Auto` is the GPU, wherever that is faster.
enum class Processor : uint8_t { Auto, Gpu, Cpu };

/// One tensor, and the form to deliver it in.
struct Request {
  TensorIndex tensor = 0;
  const Dtype* form = nullptr;  ///< A type that has an encoder; null to keep the stored type.
  bool affine = false;          ///< In place of the stored type, wherever the weight has an affine form.
  bool verbatim = false;        ///< Arrays keep the file's byte order, and codes may lack their companions.
  bool also_stored = false;     ///< The stored bytes are delivered beside `form`.
  bool by_columns = false;      ///< The values are in the order of the transposed weight.
  Processor decode_on = Processor::Auto;
};

/// A part of a tensor. Each list is delivered in its own order, and may repeat itself.
struct Selection {
  [[nodiscard]] bool is_everything() const { return !experts && !rows && !elements; }

  std::optional<std::vector<Range>> experts;   ///< Of the first dimension.
  bool drops_expert_dimension = false;         ///< For one expert.
  std::optional<std::vector<Range>> rows;      ///< Within each of `experts`, or else of the whole tensor.
  std::optional<std::vector<Range>> elements;  ///< In place of the others.
};

}  // namespace tensorferry
