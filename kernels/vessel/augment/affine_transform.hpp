#pragma once

#include "kernels/vessel/augment/deformation.hpp"

namespace dtunet::kernels {

/// A rotation and a scaling about a pivot.
class AffineTransform {
 public:
  /// Leaves every position exactly where it is.
  AffineTransform() = default;
  /// Angles are in radians about D, H and W. The rotation is rigid in the units of `spacing`, not
  /// in voxels. A scale above 1 takes in more of the volume, so that things look smaller.
  AffineTransform(const Position& pivot, const Position& angles, const Position& scales,
                  const Position& spacing);

  bool is_identity() const { return to_source_ == kIdentity; }

  DTUNET_HD Position source_of(const Position& at) const { return mapped(to_source_, at); }
  DTUNET_HD Position destination_of(const Position& source) const {
    return mapped(to_destination_, source);
  }

  /// The smallest box that holds the sources of a box's voxels.
  Box source_of(const Box& box) const;

 private:
  using Matrix = std::array<Position, 3>;
  static constexpr Matrix kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

  DTUNET_HD Position mapped(const Matrix& matrix, const Position& from) const {
    Position to = pivot_;
    DTUNET_UNROLL
    for (int row = 0; row < 3; ++row) {
      DTUNET_UNROLL
      for (int axis = 0; axis < 3; ++axis)
        to[row] += matrix[row][axis] * (from[axis] - pivot_[axis]);
    }
    return to;
  }

  Position pivot_{};
  Matrix to_source_ = kIdentity;
  Matrix to_destination_ = kIdentity;
};

}  // namespace dtunet::kernels
