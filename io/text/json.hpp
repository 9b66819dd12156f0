#pragma once

#include <string>

namespace dtunet::io {

/// A value of nlohmann's library as text. Bytes that are not UTF-8, as in some file names, are
/// replaced and not refused.
template <class Json>
std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace dtunet::io
