#pragma once

#include <algorithm>
#include <cmath>

#include "vessel/geometry/vectors.hpp"

namespace dtunet::vessel::lumen {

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
  Point index_of(const Point& place) const { return apply(to_index_, place); }
  Point place_of(const Point& index) const { return apply(grid_.to_world, index); }

  /// The side of a cube of a voxel's volume.
  double voxel_mm() const { return voxel_mm_of(grid_); }

  /// How wide a voxel is along a unit vector.
  double voxel_mm(const Point& direction) const {
    const auto& [x, y, z] = grid_.to_world.rows;
    const auto row = [](const auto& numbers) { return Point{numbers[0], numbers[1], numbers[2]}; };
    return norm(direction[0] * row(x) + direction[1] * row(y) + direction[2] * row(z));
  }

  /// How many voxels a ball reaches along i, j and k.
  Point reach_of(double radius_mm) const { return reach_of_ball(to_index_, radius_mm); }

  bool holds(const Point& place) const {
    const Point index = index_of(place);
    for (int axis = 0; axis < 3; ++axis) {
      if (index[axis] < -0.5 || index[axis] > static_cast<double>(grid_.size[axis]) - 0.5)
        return false;
    }
    return true;
  }

  /// Trilinear. The border's voxels go on outside, and what is not a number is 0.
  double operator()(const Point& place) const {
    const Point index = index_of(place);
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
  static Point apply(const io::Affine& map, const Point& a) {
    return linear_part(map, a) + Point{map.rows[0][3], map.rows[1][3], map.rows[2][3]};
  }

  const float* voxels_;
  io::Grid grid_;
  io::Affine to_index_;
  double darkest_ = -HUGE_VAL;
};

}  // namespace dtunet::vessel::lumen
