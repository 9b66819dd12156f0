#pragma once

#include <cmath>

#include "io/volume/grid.hpp"

// Arithmetic on points and directions, inline for the loops over rays and samples.
namespace dtunet::vessel {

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

/// `share` of the way from `a` to `b`.
inline Point mix(const Point& a, const Point& b, double share) { return a + share * (b - a); }

/// The map without its translation.
inline Point linear_part(const io::Affine& map, const Point& a) {
  const auto along = [&](const auto& row) { return dot({row[0], row[1], row[2]}, a); };
  return {along(map.rows[0]), along(map.rows[1]), along(map.rows[2])};
}

/// How many voxels a ball reaches along i, j and k.
inline Point reach_of_ball(const io::Affine& to_voxels, double radius_mm) {
  const auto along = [&](const auto& row) { return radius_mm * norm({row[0], row[1], row[2]}); };
  return {along(to_voxels.rows[0]), along(to_voxels.rows[1]), along(to_voxels.rows[2])};
}

/// The side of a cube with a voxel's volume: what "a voxel" means as a length.
inline double voxel_mm_of(const io::Grid& grid) { return std::cbrt(grid.voxel_mm3()); }

}  // namespace dtunet::vessel
