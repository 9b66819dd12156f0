#pragma once

#include "tensor/tensor.hpp"

// The skeletons of Menten et al. (2023), which delete simple points in eight subfields. Tensors are
// [N, D, H, W, 1] of fewer than 2^31 voxels. docs/skeletons.md gives the rule and its gradient.
namespace dtunet::kernels {

/// What may be deleted: a voxel that leaves the topology as it is, or only the Euler
/// characteristic.
enum class SimpleTest { boolean, euler };

constexpr int kMostSimpleIterations = 1000;

/// From u8, where non-zero is foreground, to u8 of 0 and 1.
Tensor simple_skeleton_of_mask(const Tensor& mask, SimpleTest test, int iterations);

/// Iterates until nothing changes. It cannot be part of a capture.
Tensor final_simple_skeleton(const Tensor& mask, SimpleTest test);

struct SimpleSkeleton {
  Tensor value;     ///< f32, 0 and 1
  Tensor halvings;  ///< u8: how often each voxel's gradient is halved; absent unless asked for
};

/// Of f32 probabilities, cut at one half. With `noise_keys`, i64 [N], logistic noise is first added
/// to the logits; a sample's noise depends on its key alone.
SimpleSkeleton simple_skeleton(const Tensor& probability, SimpleTest test, int iterations,
                               const Tensor& noise_keys, bool for_gradient);

/// `probability` is read only if there are `noise_keys`.
Tensor simple_skeleton_backward(const Tensor& dy, const Tensor& halvings, const Tensor& probability,
                                const Tensor& noise_keys);

}  // namespace dtunet::kernels
