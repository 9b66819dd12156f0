#pragma once

#include <algorithm>
#include <cmath>

#include "io/grid.hpp"

namespace dtunet::vessel::lumen {

struct Vec {
  double x = 0;
  double y = 0;
  double z = 0;

  static Vec of(const io::Point& point) { return {point[0], point[1], point[2]}; }
  io::Point point() const { return {x, y, z}; }
};

inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec operator*(double factor, Vec a) { return {factor * a.x, factor * a.y, factor * a.z}; }
inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline double length(Vec a) { return std::sqrt(dot(a, a)); }
inline Vec unit(Vec a) { return 1 / length(a) * a; }
inline Vec mix(Vec a, Vec b, double share) { return a + share * (b - a); }
inline Vec cross(Vec a, Vec b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// A scan as a function of world millimetres.
class Scan {
 public:
  Scan(const Tensor& voxels, const io::Grid& grid)
      : voxels_(voxels.span<float>().data()), grid_(grid), to_index_(grid.to_world.inverse()) {}

  /// The same scan with nothing darker than this.
  Scan clipped(double darkest) const {
    Scan scan = *this;
    scan.darkest_ = darkest;
    return scan;
  }

  const io::Grid& grid() const { return grid_; }
  Vec index_of(Vec place) const { return apply(to_index_, place); }
  Vec place_of(Vec index) const { return apply(grid_.to_world, index); }

  /// The side of a cube of a voxel's volume.
  double voxel_mm() const { return std::cbrt(grid_.voxel_mm3()); }

  /// How wide a voxel is along a unit vector.
  double voxel_mm(Vec direction) const {
    const auto& [x, y, z] = grid_.to_world.rows;
    const auto row = [](const auto& numbers) { return Vec{numbers[0], numbers[1], numbers[2]}; };
    return length(direction.x * row(x) + direction.y * row(y) + direction.z * row(z));
  }

  /// How many voxels a ball reaches along i, j and k.
  Vec reach_of(double radius_mm) const {
    const auto norm = [&](int axis) {
      const auto& row = to_index_.rows[axis];
      return length({row[0], row[1], row[2]});
    };
    return radius_mm * Vec{norm(0), norm(1), norm(2)};
  }

  bool holds(Vec place) const {
    const io::Point index = index_of(place).point();
    for (int axis = 0; axis < 3; ++axis) {
      if (index[axis] < -0.5 || index[axis] > static_cast<double>(grid_.size[axis]) - 0.5)
        return false;
    }
    return true;
  }

  /// Trilinear. The border's voxels go on outside, and what is not a number is 0.
  double operator()(Vec place) const {
    const io::Point index = index_of(place).point();
    const float* corner = voxels_;
    std::array<int64_t, 3> next{};
    std::array<float, 3> share{};
    int64_t stride = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t last = grid_.size[axis] - 1;
      const double at = std::clamp(index[axis], 0.0, static_cast<double>(last));
      const auto below = static_cast<int64_t>(at);
      corner += below * stride;
      next[axis] = below < last ? stride : 0;
      share[axis] = static_cast<float>(at - static_cast<double>(below));
      stride *= last + 1;
    }
    const auto blend = [&](int axis, float a, float b) { return a + share[axis] * (b - a); };
    const auto row = [&](const float* at) { return blend(0, at[0], at[next[0]]); };
    const auto slice = [&](const float* at) { return blend(1, row(at), row(at + next[1])); };
    const float value = blend(2, slice(corner), slice(corner + next[2]));
    return std::max(std::isfinite(value) ? value : 0.0, darkest_);
  }

 private:
  // Unlike Affine's own operator, this is inlined into the loops over samples.
  static Vec apply(const io::Affine& map, Vec a) {
    const auto along = [&](const auto& row) { return dot({row[0], row[1], row[2]}, a) + row[3]; };
    return {along(map.rows[0]), along(map.rows[1]), along(map.rows[2])};
  }

  const float* voxels_;
  io::Grid grid_;
  io::Affine to_index_;
  double darkest_ = -HUGE_VAL;
};

}  // namespace dtunet::vessel::lumen
