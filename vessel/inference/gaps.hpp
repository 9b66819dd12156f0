#pragma once

#include "io/volume/grid.hpp"

namespace dtunet::vessel {

/// A network is unsure at a tight stenosis and where an artery grazes bone, and a threshold then
/// cuts the vessel in two. This continues each end of the u8 `lumen` along the ridge of the f32
/// `probability`, if that stays above `least` and soon leads to lumen that is not joined to it
/// nearby. `spacing` is along the width, height and depth. The search runs on the CPU.
Tensor close_gaps(const Tensor& lumen, const Tensor& probability, const io::Point& spacing,
                  float least);

}  // namespace dtunet::vessel
