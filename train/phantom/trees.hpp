#pragma once

#include "train/phantom/vessel.hpp"

namespace dtunet::train {

constexpr float kMostPhantomRadius = 15;  // in voxels

/// Random vessel trees that pass through a small scene, whose anatomy they heed: some lie against
/// the skull and some run through it. `blood` is an artery's value.
std::vector<Vessel> grow_trees(const kernels::Scene& scene, float blood, Chance& chance);

}  // namespace dtunet::train
