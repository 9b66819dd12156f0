#pragma once

#include "train/phantom/vessel.hpp"

namespace dtunet::train {

constexpr float kMostPhantomRadius = 15;  // in voxels

/// Which vessels a scene has.
struct Flora {
  float blood;                        // an artery's value
  float faintest = 0.8F;              // the share of its contrast that a thin artery has at least
  float widest = kMostPhantomRadius;  // in voxels
  float flattest = 3.5F;              // the most flattening of a vein
  bool carotid = false;               // a wide artery that winds through whatever is in its way
  bool sinus = false;                 // a wide vein on the skull
};

/// Random vessel trees that pass through a small scene, whose anatomy they heed: some lie against
/// the skull and some run through it.
std::vector<Vessel> grow_trees(const kernels::Scene& scene, const Flora& flora, Rng& rng);

}  // namespace dtunet::train
