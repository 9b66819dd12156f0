#pragma once

#include "tensor/tensor.hpp"

// Masks are u8 [D, H, W] of fewer than 2^31 voxels, on either device; non-zero is foreground.
// Results are 0 and 1, on the same device, and the same for any device and number of threads.
// These functions read counts back from the device, so they cannot be part of a capture.
namespace dtunet::kernels {

/// Voxels are neighbours if they share a face (6 of them), or at least a corner (26).
enum class Connectivity { faces, corners };

struct Components {
  Tensor mask;
  int64_t count = 0;
  int64_t voxels = 0;
};

/// The 26-connected components of at least `least_voxels`.
Components remove_small_components(const Tensor& mask, int64_t least_voxels);

/// Among equals, the one that begins first in memory. Empty for an empty mask.
Tensor largest_component(const Tensor& mask, Connectivity connectivity);

/// The components that share a voxel with `seeds`, a mask of the same shape.
Tensor components_touching(const Tensor& mask, const Tensor& seeds, Connectivity connectivity);

/// Adds the 6-connected pieces of background that do not reach the volume's border.
Tensor fill_cavities(const Tensor& mask);

/// The 26-connected components.
int64_t count_components(const Tensor& mask);

/// The pieces that `fill_cavities` adds.
int64_t count_cavities(const Tensor& mask);

int64_t count_foreground(const Tensor& mask);

}  // namespace dtunet::kernels
