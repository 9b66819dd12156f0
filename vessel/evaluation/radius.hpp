#pragma once

#include "vessel/geometry/points.hpp"

namespace dtunet::vessel::evaluation {

/// The lumen's radius in millimetres at each point of its centerline, as the graph measures it.
std::vector<double> radii_along(const Points& centerline, const Tensor& lumen,
                                const io::Grid& grid);

}  // namespace dtunet::vessel::evaluation
