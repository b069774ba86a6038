// What a tensor is for, told from its GGUF or Hugging Face name.
#pragma once

#include <string_view>

namespace tensorferry {

/// One of the public role names; "other" when the name says nothing.
const char* infer_role(std::string_view tensor_name);

bool is_matrix_role(std::string_view role);

}  // namespace tensorferry
