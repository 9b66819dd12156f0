#pragma once

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// In place, adds `weight` times the f32 `part` to `box`, which lies inside the f32 volume `sum`.
void accumulate(const Tensor& sum, const Tensor& part, const Box& box, float weight);

}  // namespace dtunet::kernels
