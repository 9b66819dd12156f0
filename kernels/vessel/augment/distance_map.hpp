#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// How a map falls with the distance d from a centerline, in voxels.
enum class Falloff {
  linear,   // max(0, 1 - d / 5)
  gaussian  // exp(-d^2 / (2 * 1.5^2))
};

/// How far along an axis a centerline is seen. One voxel further the Gaussian is 2e-5.
constexpr int kDistanceMapReach = 6;

/// Fills the f32 `map` [N, d, h, w, 1] from u8 centerlines of 0 and 1 that have a frame of that
/// reach.
void distance_map(const Tensor& framed, Falloff falloff, const Tensor& map);

}  // namespace dtunet::kernels
