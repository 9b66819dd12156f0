#pragma once

#include "vessel/lumen/segment.hpp"

namespace dtunet::vessel::lumen {

/// Sets the voxels of `mask` that lie inside a segment's wall, which is interpolated between its
/// sections and closed by round caps. Threads may fill one mask at once.
void fill_segment(const Segment& segment, const Scan& scan, const Tensor& mask);

}  // namespace dtunet::vessel::lumen
