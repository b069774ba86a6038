#include "format/gguf.h"

#include "core/limits.h"
#include "format/checks.h"
#include "format/gguf_types.h"

namespace tensorferry::format {
namespace {

constexpr uint64_t kNameBytes = 65'535;
constexpr std::string_view kOriginalShapePrefix = "comfy.gguf.orig_shape.";

Result<std::string_view> read_name(GgufCursor& in) {
  const uint64_t length = in.count();
  if (length > kNameBytes) return over_limit("bytes in a name", kNameBytes);
  return in.text(length);
}

uint64_t* setting_for(std::string_view key, GgufHeader& header) {
  if (key == "general.alignment") return &header.alignment;
  if (key == "split.no") return &header.split_number;
  if (key == "split.count") return &header.split_count;
  return key == "split.tensors.count" ? &header.split_tensors : nullptr;
}

bool is_integer(uint32_t type) {
  return type < GgufValueType::kFloat32 || (type > GgufValueType::kArray && type < GgufValueType::kFloat64);
}

/// Reads an array of integers, outermost dimension first. Any other value gives an empty shape.
Shape read_shape(GgufCursor& in) {
  const uint32_t type = in.u32();
  const uint64_t rank = in.count();
  Shape shape(is_integer(type) && rank <= limits::kRank ? rank : 0);
  for (uint64_t& dimension : shape) dimension = in.integer(kGgufValueTypes[type].width);
  return shape;
}

}  // namespace

Status GgufParser::feed(Bytes chunk) {
  const auto take = [&](uint64_t most) {
    const Bytes taken = chunk.first(std::min<uint64_t>(most, chunk.size()));
    chunk = chunk.subspan(taken.size());
    received_ += taken.size();
    return taken;
  };
  // A record that began in an earlier chunk is given just the bytes that it asks for, so that the rest of
  // this chunk can be parsed where it lies.
  while (!pending_.empty() && !chunk.empty()) {
    pending_ += as_text(take(needed_ - received_));
    if (received_ < needed_) return {};
    TF_TRY(rest, read_records(bytes_of(std::span(pending_))));
    pending_.erase(0, pending_.size() - rest.size());
  }
  if (position_ > received_) take(position_ - received_);
  if (!pending_.empty() || position_ > received_) return {};
  TF_TRY(rest, read_records(take(chunk.size())));
  pending_ = as_text(rest);
  return {};
}

Result<Bytes> GgufParser::read_records(Bytes bytes) {
  GgufCursor in{.bytes = bytes, .encoding = header_.encoding};
  uint64_t used = 0;
  for (bool whole = true; whole && !parsed_all();) {
    Result<bool> outcome = read_record(in);
    needed_ = position_ + in.position;
    if (!outcome || needed_ > limits::kHeaderBytes) {
      Failure failure =
          outcome ? over_limit("bytes in a header", limits::kHeaderBytes) : Failure(outcome.error());
      failure.error().offset = position_ + used;
      return failure;
    }
    whole = *outcome;
    if (whole) used = in.position;
  }
  position_ += used;
  return parsed_all() || used > bytes.size() ? Bytes() : bytes.subspan(used);
}

Result<bool> GgufParser::read_record(GgufCursor& in) {
  if (!started_) return read_preamble(in);
  if (!runs_.empty()) return pass_values(in);
  return keys_left_ > 0 ? read_key(in) : read_tensor(in);
}

Result<bool> GgufParser::read_preamble(GgufCursor& in) {
  in.skip(4);
  uint32_t version = in.u32();
  if (in.overran()) return false;
  in.encoding.big_endian = (version & 0xFFFF) == 0;
  if (in.encoding.big_endian) version = std::byteswap(version);
  if (version < 1 || version > 3) {
    return fail(ErrorCode::Malformed,
                {"GGUF version ", version, " is unknown. Use a file of version 1, 2 or 3."});
  }
  if (version == 1) in.encoding.count_width = 4;
  const uint64_t tensors = in.count();
  const uint64_t keys = in.count();
  if (in.overran()) return false;
  if (tensors > limits::kTensors) return over_limit("tensors", limits::kTensors);
  if (keys > limits::kMetadataKeys) return over_limit("metadata keys", limits::kMetadataKeys);
  header_.encoding = in.encoding;
  tensors_left_ = tensors;
  keys_left_ = keys;
  started_ = true;
  return true;
}

Result<bool> GgufParser::read_key(GgufCursor& in) {
  TF_TRY(key, read_name(in));
  const uint32_t type = in.u32();
  if (in.overran()) return false;
  const uint64_t start = in.position;
  if (uint64_t* setting = setting_for(key, header_)) {
    if (!is_integer(type)) return damaged({key, " is not an integer"});
    const uint64_t value = in.integer(kGgufValueTypes[type].width);
    if (in.overran()) return false;
    *setting = value;
  } else if (type == GgufValueType::kArray && key.starts_with(kOriginalShapePrefix)) {
    Shape shape = read_shape(in);
    if (in.overran()) return false;
    header_.original_shapes.push_back(
        {std::string(key.substr(kOriginalShapePrefix.size())), std::move(shape)});
  }
  in.position = start;
  GgufEntry& entry = header_.metadata.emplace_back();
  entry.key = key;
  entry.type = type;
  entry.value.first = position_ + start;
  --keys_left_;
  TF_CHECK(begin_run(type, 1));
  return true;
}

Status GgufParser::begin_run(uint32_t type, uint64_t count) {
  if (type >= std::size(kGgufValueTypes)) {
    return damaged(
        {"metadata key ", Quoted{header_.metadata.back().key}, " has the unknown value type ", type});
  }
  if (count > limits::kHeaderBytes) return over_limit("elements in an array", limits::kHeaderBytes);
  if (runs_.size() > limits::kNesting) return over_limit("nested arrays", limits::kNesting);
  runs_.push_back({.type = type, .count = count});
  return {};
}

Result<bool> GgufParser::pass_values(GgufCursor& in) {
  Run& run = runs_.back();
  if (run.count == 0) {
    runs_.pop_back();
    Range& value = header_.metadata.back().value;
    value.count = position_ + in.position - value.first;
  } else if (run.type == GgufValueType::kArray) {
    const uint32_t type = in.u32();
    const uint64_t count = in.count();
    if (in.overran()) return false;
    --run.count;
    TF_CHECK(begin_run(type, count));
  } else if (run.type == GgufValueType::kString) {
    // Vocabularies are most of a header, so all the strings at hand count as one record.
    const uint32_t width = in.encoding.count_width;
    if (in.position + width > in.bytes.size()) {
      in.skip(width);
      return false;
    }
    run.count -= in.skip_strings(run.count);
  } else {
    in.skip(run.count, kGgufValueTypes[run.type].width);
    run.count = 0;
  }
  return true;
}

Result<bool> GgufParser::read_tensor(GgufCursor& in) {
  TF_TRY(name, read_name(in));
  const uint32_t rank = in.u32();
  if (rank > limits::kRank) return in_tensor(name, invalid_shape());
  Shape shape(rank);
  for (size_t i = rank; i-- > 0;) shape[i] = in.count();
  const uint32_t type_id = in.u32();
  const uint64_t offset = in.integer(8);
  if (in.overran()) return false;

  Tensor& tensor = tensors_.emplace_back();
  tensor.name = name;
  tensor.shape = std::move(shape);
  tensor.offset = offset;
  tensor.big_endian = in.encoding.big_endian;
  --tensors_left_;
  if (auto typed = set_ggml_type(tensor, type_id); !typed) return in_tensor(name, typed.error());
  return true;
}

uint64_t GgufParser::data_start() const { return round_up(needed_, header_.alignment); }

Result<Tensors> GgufParser::take_tensors(std::optional<uint64_t> file_size) {
  const uint64_t alignment = header_.alignment;
  if (alignment == 0 || alignment > UINT32_MAX) return damaged({"general.alignment is ", alignment});
  for (Tensor& tensor : tensors_) {
    const auto offset = checked_add(data_start(), tensor.offset);
    if (!offset || !checked_add(*offset, tensor.size.value_or(0)) || tensor.offset % alignment != 0) {
      Failure failure =
          damaged({"its offset ", tensor.offset, " is too large or not a multiple of ", alignment});
      return in_tensor(tensor.name, std::move(failure));
    }
    tensor.offset = *offset;
  }
  sort_by_position(tensors_);
  mark_foreign_blocks(tensors_, alignment, file_size);
  TF_CHECK(check_extents(tensors_, file_size));
  return std::move(tensors_);
}

}  // namespace tensorferry::format
