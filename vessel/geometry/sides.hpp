#pragma once

#include <string>
#include <string_view>

namespace dtunet::vessel {

/// A territory's name, such as "MCA left", in its two parts.
struct SidedName {
  std::string artery;
  std::string side;  ///< "left", "right" or empty
};

inline SidedName split_off_side(std::string_view name) {
  if (!name.ends_with(" left") && !name.ends_with(" right")) return {std::string(name), ""};
  const size_t space = name.rfind(' ');
  return {std::string(name.substr(0, space)), std::string(name.substr(space + 1))};
}

}  // namespace dtunet::vessel
