#pragma once

#include "vessel/graph/probe.hpp"

namespace dtunet::vessel::tracing {

/// How far a vessel's axis goes on from a point near its end: to the volume's border, to the face
/// of a flat cap, or to the centre of a round one.
Reach reach_of_axis(const Probe& probe, const Point& from, const Point& direction,
                    double radius_mm);

}  // namespace dtunet::vessel::tracing
