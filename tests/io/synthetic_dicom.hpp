#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/volume/grid.hpp"

namespace dtunet::test {

/// A synthetic DICOM series, laid out as the standard says. Its patient is called Secret in every
/// field of text. Places and directions are in LPS.
struct SyntheticDicom {
  std::string modality = "CT";
  int series = 2;
  std::string study = "1.2.3";
  int columns = 20;
  int rows = 16;
  double column_mm = 0.5;
  double row_mm = 0.75;
  io::Point across{1, 0, 0};
  io::Point down{0, 1, 0};
  io::Point table{0, 0, 1};
  io::Point origin{-10, -20, 30};
  /// Each slice's distance from the origin along `table`, in the order of their numbers.
  std::vector<double> slices_mm{0, 1, 2, 3, 4, 5, 6, 7};
  /// Stored in tenths. Linear, so that interpolation changes nothing.
  std::function<double(const io::Point&)> value = [](const io::Point& p) {
    return 3 * p[0] + 5 * p[1] - 7 * p[2];
  };

  /// Files called 1, 2 and so on.
  void write_slices(const std::filesystem::path& folder) const;
  void write_multi_frame(const std::filesystem::path& file) const;
};

}  // namespace dtunet::test
