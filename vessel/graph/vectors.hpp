#pragma once

#include <cmath>

#include "io/grid.hpp"

// The steps of `build_graph`, and here the arithmetic that they share.
namespace dtunet::vessel::tracing {

using io::Point;

inline Point operator+(const Point& a, const Point& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Point operator-(const Point& a, const Point& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Point operator*(double factor, const Point& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}

inline double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline double norm(const Point& a) { return std::sqrt(dot(a, a)); }

/// Of length 1. Any direction serves for a vector of no length.
inline Point unit(const Point& a) { return norm(a) > 0 ? 1 / norm(a) * a : Point{1, 0, 0}; }

/// The side of a cube with a voxel's volume: what "a voxel" means as a length.
inline double voxel_mm_of(const io::Grid& grid) { return std::cbrt(grid.voxel_mm3()); }

}  // namespace dtunet::vessel::tracing
