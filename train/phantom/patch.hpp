#pragma once

#include "kernels/phantom/scene.hpp"
#include "models/modality.hpp"

namespace dtunet::train {

/// A piece of some head in some scanner, with slices along its last axis as a network sees them.
/// CT is in Hounsfield units, and MR about as its percentiles would scale it. The ranges go beyond
/// real scans on purpose: what varies at random, a network cannot come to rely on.
kernels::Scene random_patch(models::Modality modality, kernels::Extent extent, uint64_t key);

}  // namespace dtunet::train
