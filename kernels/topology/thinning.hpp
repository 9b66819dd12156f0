#pragma once

#include "tensor/tensor.hpp"

// Masks are u8 [D, H, W] of fewer than 2^31 voxels, on either device; non-zero is foreground.
// Skeletons are 0 and 1, on the same device. docs/thinning.md describes both methods.
// They read counts back from the device as they go, so they cannot be part of a capture.
namespace dtunet::kernels {

/// A centred skeleton, one voxel thin, with the mask's components, loops and cavities. It is the
/// same for any device and number of threads, and wherever in the volume a component lies.
Tensor thin(const Tensor& mask);

/// The skeleton of Lee, Kashyap and Chu (1994), voxel for voxel as scikit-image computes it on the
/// transposed array [W, H, D], which is how nibabel returns a file. Like scikit-image it erases
/// some bars of even width. It runs on the CPU.
Tensor thin_lee(const Tensor& mask);

}  // namespace dtunet::kernels
