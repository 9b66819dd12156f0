#pragma once

// Synthetic masks, and their topology computed the plain way, for the tests of this folder.

#include <array>
#include <functional>
#include <vector>

#include "kernels/device/extent.hpp"

namespace dtunet::test {

using Point = std::array<int64_t, 3>;  // z, y, x
using Betti = std::array<int64_t, 3>;  // components, loops, cavities

/// A mask on the host that is background beyond its border.
struct Mask {
  kernels::Extent extent;
  std::vector<uint8_t> voxels;

  static Mask where(kernels::Extent extent, const std::function<bool(Point)>& inside);
  static Mask solid(kernels::Extent extent);
  static Mask random(kernels::Extent extent, double density, unsigned seed);
  static Mask of(const Tensor& tensor);
  Tensor on(Device device) const;

  bool operator==(const Mask&) const = default;
  int64_t index(Point p) const { return extent.offset(p[0], p[1], p[2]); }
  bool has(Point p) const { return extent.contains(p[0], p[1], p[2]) && voxels[index(p)] != 0; }
  std::vector<Point> points() const;
  int64_t count() const { return std::ssize(points()); }

  /// Moved by `shift` inside a volume of another size.
  Mask placed(Point shift, kernels::Extent whole) const;
  /// The background, with one more voxel of it on every side.
  Mask framed_background() const;
};

/// Steps to the 6 neighbours at faces, or to all 26.
std::vector<Point> steps(int neighbours);
Point operator+(Point a, Point b);

/// By flood fill, in the order of their first voxels.
std::vector<std::vector<Point>> components(const Mask& mask, int neighbours);

/// From flood fills and the Euler characteristic of the voxels as closed cubes.
Betti betti(const Mask& mask);

/// What `work` gives on so many CPU threads.
Mask with_threads(int count, const std::function<Tensor()>& work);

}  // namespace dtunet::test
