#pragma once

#include "train/phantom/vessel.hpp"

namespace dtunet::train {

/// The vessels of a whole head whose cavity is a smooth ellipsoid. Two carotids enter through
/// canals in the skull base, communicate, and feed a tree. One branch lies against the skull.
/// `step` is the distance between their points, and `blood` their value.
std::vector<Vessel> grow_head_vessels(const kernels::Cavity& cavity, float step, float blood,
                                      Rng& rng);

}  // namespace dtunet::train
