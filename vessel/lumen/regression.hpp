#pragma once

#include "vessel/lumen/border.hpp"

// Robust kernel regression of a segment's wall on its sections' borders, in two steps: a circle
// that changes slowly along the segment, and the wall's departure from it.
namespace dtunet::vessel::lumen {

/// Sets each section's centre and radius.
void fit_circles(Segment& segment, const std::vector<Border>& borders);

/// Sets each section's bulge and trust. Where no border can be trusted, the wall is the circle.
void fit_bulges(Segment& segment, const std::vector<Border>& borders);

}  // namespace dtunet::vessel::lumen
