#pragma once

#include <optional>

#include "kernels/vessel/augment/affine_transform.hpp"

namespace dtunet::train {

/// What nnU-Net's augmentation does to one patch, in this order. docs/data.md has the
/// probabilities.
struct Augmentations {
  /// A scale of this much magnifies the most.
  static constexpr float kLeastScale = 0.7F;

  /// Nothing moves or is smoothed along `flat_axis`.
  static Augmentations random(uint64_t key, std::optional<int> flat_axis);

  /// Only a rotation and a scaling, but most of the time.
  static Augmentations random_affine(uint64_t key);

  /// The changes of intensity, to an f32 image [D, H, W] that they may overwrite.
  Tensor apply(Tensor image) const;

  kernels::Position angles{0, 0, 0};
  kernels::Position scales{1, 1, 1};
  float noise = 0;
  uint64_t noise_key = 0;
  kernels::Position blur{0, 0, 0};
  float brightness = 1;
  float contrast = 1;
  kernels::Position resolution{1, 1, 1};
  float inverted_gamma = 1;
  float gamma = 1;
};

/// The axis along which a patch shows under a third as many voxels of a volume as along another, or
/// else voxels over three times as long. Tilted across it, the patch would be padding or smear.
std::optional<int> flat_axis(kernels::Extent volume, kernels::Extent patch,
                             const kernels::Position& spacing);

}  // namespace dtunet::train
