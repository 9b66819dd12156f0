#pragma once

#include <array>
#include <cstdint>

#include "tensor/tensor.hpp"

namespace dtunet::io {

using Point = std::array<double, 3>;

/// The top three rows of a 4x4 matrix that acts on (i, j, k, 1).
struct Affine {
  std::array<std::array<double, 4>, 3> rows{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

  static Affine scaling(const Point& factors);

  Point operator()(const Point& point) const;
  /// The map that applies `first` and then this.
  Affine operator*(const Affine& first) const;
  Affine inverse() const;
  double determinant() const;
};

/// Where a volume's voxels lie. Axes are in the file's order, (i, j, k) with i running fastest,
/// so a tensor on this grid has the shape [k, j, i].
struct Grid {
  std::array<int64_t, 3> size{};
  /// From a voxel's indices to its centre in RAS millimetres.
  Affine to_world;

  Shape shape() const { return {size[2], size[1], size[0]}; }
  /// Millimetres between neighbours along i, j and k.
  Point spacing() const;
  double voxel_mm3() const;

  /// The same size, and every corner in the same place to within this share of a voxel.
  bool matches(const Grid& other, double voxels = 0.01) const;
};

}  // namespace dtunet::io
