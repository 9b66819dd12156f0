#pragma once

#include "io/centerlines/formats.hpp"
#include "io/csv.hpp"

namespace dtunet::io {

/// What the columns of a table of points mean.
struct PointColumns {
  struct Length {
    size_t column = 0;
    double factor = 1;
  };

  std::array<Length, 3> axes{};
  std::optional<Length> radius{};
  std::optional<size_t> segment{};
  std::optional<Coordinates> stated{};
  bool radii_in_mm = false;
  /// Its heading does not say so, and it may hold classes, each of several lines.
  bool segment_is_guessed = false;

  /// Nothing unless the header names three axes.
  static std::optional<PointColumns> named_by(const Row& header, std::span<const Row> rows);

  /// For a table without a header. Fails unless the numbers leave one reading, which a warning
  /// names if there are more than three columns.
  static PointColumns evident_in(std::span<const Row> rows, std::vector<std::string>& warnings);
};

}  // namespace dtunet::io
