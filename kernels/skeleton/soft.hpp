#pragma once

// The soft skeleton of Shit et al. 2021. docs/soft_cldice.md derives what the kernels compute.

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// What the gradient needs: for each level, a number and a byte a voxel. Only `soft_skeleton` can
/// make one, since the backward reads margins around its tensors.
struct SoftSkeletonTrace {
  Tensor ridge_odds;     ///< [iterations + 1, voxels]
  Tensor choices;        ///< u8 [iterations + 2, voxels]: where each minimum and maximum came from
  Tensor skeleton_odds;  ///< like the input
};

/// Of f32 or f64 probabilities [N, D, H, W, 1]. Fills in the trace if there is one.
Tensor soft_skeleton(const Tensor& probability, int iterations, SoftSkeletonTrace* trace = nullptr);

/// The probabilities' gradient, given the skeleton's.
Tensor soft_skeleton_backward(const Tensor& gradient, const SoftSkeletonTrace& trace);

/// The same skeleton of a u8 mask [N, D, H, W, 1], as a u8 mask of 0 and 1.
Tensor soft_skeleton_of_mask(const Tensor& mask, int iterations);

/// The fewest iterations that erode every vessel of a u8 mask [D, H, W] to its ridge, wherever a
/// patch's face cuts it. 0 for an empty or a full mask, which have no skeleton. Not capturable.
int soft_iterations_for(const Tensor& mask);

/// Fails, naming the value, unless the tensor is [N, D, H, W, 1] and the count is in range.
void expect_soft_skeleton_input(const Tensor& input, int iterations);

}  // namespace dtunet::kernels
