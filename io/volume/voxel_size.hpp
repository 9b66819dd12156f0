#pragma once

#include <string>

#include "io/volume/volume_header.hpp"

namespace dtunet::io {

/// Why no angiogram has the grid's voxels, as when its unit is wrong. Empty if one may.
std::string voxel_size_fault(const Grid& grid);

/// Gives the header the voxel size of the overrides. Without one, fails unless its own is clear.
void settle_voxel_size(VolumeHeader& header);

}  // namespace dtunet::io
