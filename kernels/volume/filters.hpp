#pragma once

#include <array>
#include <vector>

#include "tensor/tensor.hpp"

// Filters that take detail from an f32 volume [D, H, W]. Each has a number for each axis.
namespace dtunet::kernels {

constexpr int kBlurRadius = 3;

/// The 2 * `radius` + 1 weights of a Gaussian, which add up to 1.
std::vector<float> gaussian_taps(float sigma, int64_t radius = kBlurRadius);

/// A Gaussian of seven taps, which suits a sigma of up to one voxel, over the volume mirrored at
/// its outermost voxels. A sigma of 0 leaves its axis alone.
Tensor blurred(Tensor volume, const std::array<float, 3>& sigmas);

/// Samples the nearest voxels on a grid that has this share of them, and interpolates linearly
/// back.
Tensor coarsened(Tensor volume, const std::array<float, 3>& shares);

}  // namespace dtunet::kernels
