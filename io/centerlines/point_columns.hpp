#pragma once

#include "io/centerlines/formats.hpp"
#include "io/text/csv.hpp"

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
  std::optional<size_t> defined{};  // 3D Slicer's, which is 0 for a point that is not placed
  std::optional<Coordinates> stated{};
  bool radii_in_mm = false;
  /// Its heading does not say so, and it may hold classes, each of several lines.
  bool segment_is_guessed = false;
  /// The heading of what may be a radius, and is not read as one.
  std::string passed_over{};

  /// Nothing unless the header names three axes.
  static std::optional<PointColumns> named_by(const Row& header, std::span<const Row> rows);
};

}  // namespace dtunet::io
