#pragma once

#include "kernels/vessel/registration/image.hpp"

namespace dtunet::kernels {

/// Hounsfield units with soft tissue stretched elevenfold, so that ventricles and scalp count
/// beside bone and air. Water is 0, air -1 and dense bone 1. Padding is NaN.
DTUNET_HD float tone_of(float hu) {
  const float tone =
      std::min(std::max(hu, -1000.0F), 1000.0F) + 10 * std::min(std::max(hu, -100.0F), 100.0F);
  // Measured air is noisy. Resampling pads with these values, and may cut through the head.
  const bool padding = hu < -1023.9F || std::abs(hu + 1000) < 0.1F;
  return !padding && hu < INFINITY ? tone * (1.0F / 2000) : NAN;
}

/// The mean intensity in each whole `block` of a CT scan; NaN where most of it was not scanned.
Tensor block_intensities(const Tensor& hu, Extent block);

/// Likewise for a volume that holds intensities already.
Tensor block_means(const Tensor& intensities, Extent block);

/// A Gaussian, of `sigmas` voxels, over the known voxels. It fills small holes and keeps large
/// ones.
Tensor smoothed(Tensor volume, const Coordinates& sigmas);

/// `volume` inside a u8 mask, and NaN outside.
Tensor only_within(const Tensor& volume, const Tensor& mask);

/// Each voxel's difference from its surroundings of `sigma` voxels, over their spread, so that a
/// thin skull looks like a thick one. A spread under `faint` is not magnified.
Tensor local_contrast(const Tensor& volume, float sigma, float faint);

}  // namespace dtunet::kernels
