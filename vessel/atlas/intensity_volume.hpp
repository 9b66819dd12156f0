#pragma once

#include "io/volume/grid.hpp"
#include "kernels/vessel/registration/image.hpp"

namespace dtunet::vessel {

/// A CT scan in the tones of kernels/vessel/registration/intensity.hpp, NaN where nothing was
/// scanned.
struct IntensityVolume {
  Tensor intensities;
  io::Grid grid;

  /// From Hounsfield units, averaged over blocks of up to `mm` a side.
  static IntensityVolume of(const Tensor& hu, const io::Grid& grid, double mm);

  IntensityVolume coarser(double mm) const;
  IntensityVolume smoothed(double sigma_mm) const;
  /// On `lattice`, whose millimetres `to_here` takes to this volume's.
  IntensityVolume on(const io::Grid& lattice, const io::Affine& to_here = {}) const;
};

kernels::VoxelMap voxel_map(const io::Affine& affine);

kernels::Extent extent_of(const io::Grid& grid);

io::Affine translation(const io::Point& shift);

/// The grid of `size` voxels that are each `factors` of `grid`'s and begin at the same corner.
io::Grid scaled(const io::Grid& grid, const io::Point& factors, const std::array<int64_t, 3>& size);

}  // namespace dtunet::vessel
