#pragma once

#include "io/centerlines/polyline.hpp"
#include "vessel/evaluation/vessels.hpp"

// The lines of centerline files as sides of a comparison.
namespace dtunet::vessel::evaluation {

/// Between the points of two files that are compared without a mask.
constexpr double kFineStepMm = 0.1;

/// Points about `step_mm` apart, however the lines are sampled, split or repeated.
Vessels sampled_evenly(const std::vector<io::Polyline>& lines, double step_mm);

/// Stands in for the volume where there is none: the box around the points.
io::Grid grid_around(const Points& points);

}  // namespace dtunet::vessel::evaluation
