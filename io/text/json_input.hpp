#pragma once

#include <optional>
#include <string>

#include "tensor/error.hpp"

namespace dtunet::io {

/// Why the text is no JSON, or is nested beyond the limit; comments are allowed. It builds no
/// value: copying or printing a deep one would overflow the stack.
std::optional<std::string> json_fault(std::string_view text);

/// Fails if an object has a key twice, since parsers differ in which of the two they keep.
void refuse_repeated_keys(std::string_view text);

/// Text from outside as a value of nlohmann's library.
template <class Json>
Json parse_json(std::string_view text) {
  if (const auto fault = json_fault(text)) fail("{}; correct it, and save it as UTF-8", *fault);
  refuse_repeated_keys(text);
  return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
}

}  // namespace dtunet::io
