#pragma once

#include "io/png.hpp"
#include "vessel/evaluation/vessels.hpp"

namespace dtunet::vessel::evaluation {

constexpr io::Colour kFound{60, 200, 80};
constexpr io::Colour kFalse{70, 130, 255};
constexpr io::Colour kMissed{255, 60, 50};

/// Projections of the true points that were found within the threshold or missed, and of the
/// predicted ones that are false, over the true lumen in grey.
io::Picture picture_of(const Comparison& comparison, double threshold_mm);

}  // namespace dtunet::vessel::evaluation
