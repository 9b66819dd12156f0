#pragma once

#include <optional>

#include "io/centerlines/polyline.hpp"

namespace dtunet::io {

/// The least and the greatest coordinates of one or more points.
std::array<Point, 2> box_around(const std::vector<Point>& points);

/// What lines amount to. A point or a step that several of them share counts once.
struct LineFacts {
  explicit LineFacts(const std::vector<Polyline>& lines);

  size_t points = 0;
  double length_mm = 0;
  int64_t components = 0;
  int64_t loops = 0;
  std::optional<std::array<Point, 2>> box;
  std::optional<std::array<double, 2>> radius_range_mm;
};

}  // namespace dtunet::io
