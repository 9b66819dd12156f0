#pragma once

#include "io/volume/grid.hpp"
#include "kernels/device/extent.hpp"

// Masks that span a scan's field of view in larger voxels, on which morphology is cheap.
namespace dtunet::vessel {

/// The grid's field of view in voxels of `mm`, or in its own where those are larger.
kernels::Extent extent_at(const io::Grid& grid, double mm);

/// Over the part `box` of a volume of `whole`, to within a coarse voxel.
Tensor coarse_part(const Tensor& coarse, const kernels::Box& box, kernels::Extent whole);

/// On the grid and the device of the f32 `fine`.
Tensor on_grid_of(const Tensor& fine, const Tensor& coarse);

}  // namespace dtunet::vessel
