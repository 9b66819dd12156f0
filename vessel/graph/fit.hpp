#pragma once

#include "vessel/graph/graph.hpp"
#include "vessel/graph/probe.hpp"

namespace dtunet::vessel::tracing {

/// Moves paths and nodes from the skeleton's voxels to the lumen's axis, and gives paths radii.
void fit_to_lumen(Graph& graph, const Probe& probe);

}  // namespace dtunet::vessel::tracing
