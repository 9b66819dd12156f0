#pragma once

#include <optional>
#include <string>

#include "io/volume/grid.hpp"

namespace dtunet::io {

enum class Jumps { keep, cut };

/// What the user says of a command's files, where they leave it open or state it wrongly.
struct Overrides {
  std::optional<Point> spacing_mm;  // along i, j and k
  std::optional<double> mask_threshold;
  std::optional<double> line_unit_mm;
  std::optional<Jumps> jumps;
  std::string dicom_series;  // as the error about several lists them
};

/// Those of the process, which every reader follows. Set them before any file is read.
Overrides& overrides();

/// While it lives, this thread reads files that the overrides are not about, such as an atlas.
class WithoutOverrides {
 public:
  WithoutOverrides();
  ~WithoutOverrides();
  WithoutOverrides(const WithoutOverrides&) = delete;
  WithoutOverrides& operator=(const WithoutOverrides&) = delete;
};

}  // namespace dtunet::io
