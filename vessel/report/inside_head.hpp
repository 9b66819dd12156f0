#pragma once

#include "io/volume/grid.hpp"

namespace dtunet::vessel {

/// The u8 voxels of a CT or MR scan that can be pictured without a face: those that lie deep under
/// the skin, in a shape too round to have a nose or a chin. Where the scan ends inside the head,
/// they reach its border. Both volumes are on the CPU.
Tensor inside_head(const Tensor& scan, const io::Grid& grid);

}  // namespace dtunet::vessel
