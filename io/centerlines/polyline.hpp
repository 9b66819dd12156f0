#pragma once

#include <vector>

#include "io/volume/grid.hpp"

namespace dtunet::io {

/// A piece of centerline in RAS millimetres. Pieces that meet share a point.
struct Polyline {
  std::vector<Point> points;
  std::vector<double> radii_mm{};  // one a point, or none if they are unknown
};

}  // namespace dtunet::io
