#pragma once

#include <optional>

#include "io/volume/grid.hpp"
#include "kernels/device/extent.hpp"
#include "kernels/volume/permute.hpp"

// Volumes that were cut from one lattice of voxels.
namespace dtunet::vessel {

/// Where a volume lies among the voxels of another grid, which go on beyond its borders.
struct Placement {
  /// Nothing unless both are one lattice. A header that was copied from the other volume would
  /// look the same, so one must also be a crop of the other from a different first voxel, or
  /// either be a segmentation of 3D Slicer, which crops by itself.
  static std::optional<Placement> of(const io::Grid& own, const io::Grid& other,
                                     bool is_segmentation);

  kernels::AxisMap map;  // to the other's order of axes
  kernels::Box box;

  /// A u8 or f32 volume on the other grid, cut, and filled up with zeros.
  Tensor moved(const Tensor& voxels, const io::Grid& other) const;
  /// The other grid, grown to hold this volume too.
  io::Grid joined(const io::Grid& other) const;
};

}  // namespace dtunet::vessel
