#pragma once

#include "kernels/vessel/phantom/scene.hpp"
#include "models/modality.hpp"
#include "vessel/preprocess/levels.hpp"

namespace dtunet::train {

/// The value of brain in a random MR patch. CT is in Hounsfield units.
constexpr float kMrBrain = 100;

struct RandomPatch {
  kernels::Scene scene;
  /// What `extract` might measure in the scan that it is from.
  vessel::Levels levels;
};

/// A piece of some head in some scanner, with slices along its last axis as a network sees them.
/// The ranges go beyond real scans on purpose: what varies at random, a network cannot come to rely
/// on.
RandomPatch random_patch(models::Modality modality, kernels::Extent extent, uint64_t key);

/// Likewise, but with the tissues of a real scan: an f32 `image` in those units, in which the u8
/// `lumen` marks the vessels that it has already. Both are on the host.
RandomPatch random_patch_on(const Tensor& image, const Tensor& lumen, models::Modality modality,
                            uint64_t key);

}  // namespace dtunet::train
