#pragma once

#include <cmath>

#include "io/centerlines/polyline.hpp"

namespace dtunet::io {

inline double distance_between(const Point& a, const Point& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

/// `share` of the way from one point to the other.
inline Point point_between(const Point& from, const Point& to, double share) {
  return {std::lerp(from[0], to[0], share), std::lerp(from[1], to[1], share),
          std::lerp(from[2], to[2], share)};
}

inline double length_along(const Polyline& line) {
  double mm = 0;
  for (size_t i = 1; i < line.points.size(); ++i)
    mm += distance_between(line.points[i - 1], line.points[i]);
  return mm;
}

inline double length_along(const std::vector<Polyline>& lines) {
  double mm = 0;
  for (const Polyline& line : lines) mm += length_along(line);
  return mm;
}

}  // namespace dtunet::io
