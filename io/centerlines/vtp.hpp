#pragma once

#include <string>
#include <variant>
#include <vector>

#include "io/centerlines/polyline.hpp"
#include "io/files/bytes.hpp"

namespace dtunet::io {

/// One value for each line.
struct LineValues {
  std::string name;
  std::variant<std::vector<double>, std::vector<std::string>> values;
};

/// VTK's XML poly data in RAS millimetres: a cell for each line, and the point array Radius.
Bytes encode_vtp(const std::vector<Polyline>& lines, const std::vector<LineValues>& values = {});

}  // namespace dtunet::io
