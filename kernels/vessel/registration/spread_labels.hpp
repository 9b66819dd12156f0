#pragma once

#include "kernels/vessel/registration/image.hpp"

namespace dtunet::kernels {

/// Gives each 0 of a u8 volume the nearest other label within `reach`, which is in the unit of
/// `spacing` and under 100 of it.
Tensor spread_labels(const Tensor& labels, const Coordinates& spacing, float reach);

}  // namespace dtunet::kernels
