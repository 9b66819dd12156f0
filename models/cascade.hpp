#pragma once

#include "models/network.hpp"
#include "models/unet.hpp"

namespace dtunet::models {

/// The cascaded multitask U-Net of Rougé, Passat and Merveille: one U-Net finds the lumen, and a
/// second learns to thin it. Unlike a thinning algorithm, the second has a useful gradient.
class Cascade {
 public:
  /// The names of each network's weights start with these, as in the published checkpoints.
  static inline const std::string kSegmentation = "network_segmentation.";
  static inline const std::string kSkeleton = "network_skeleton.";

  Cascade(layers::Parameters& parameters, const Architecture& architecture);

  /// As a `Network`.
  std::vector<Variable> operator()(const Variable& images, Outputs outputs);

  /// The second network alone, as it is pretrained: on a true u8 lumen.
  Variable skeleton_of_mask(const Variable& images, const Tensor& lumen);

 private:
  Variable skeleton_of(const Variable& images, const Variable& lumen);

  UNet segmentation_;
  UNet skeleton_;
  SkeletonInput input_;
};

}  // namespace dtunet::models
