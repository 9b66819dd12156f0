#pragma once

#include "kernels/vessel/augment/centerline_canvas.hpp"

namespace dtunet::kernels {

/// How many steps through faces a tube reaches from its line.
constexpr int kTubeRadius = 2;

/// The target of Skeleton Recall (Kirchhoff et al. 2024): the voxels of `lumen` that lie so near a
/// line of the canvas. Both masks are u8 [N, d, h, w, 1].
void widen_to_tube(const CenterlineCanvas& canvas, const Tensor& lumen, const Tensor& tube);

}  // namespace dtunet::kernels
