#pragma once

#include "vessel/graph/graph.hpp"

namespace dtunet::vessel::tracing {

/// Reads each branch's measures off the finished paths, and numbers the components.
void measure(Graph& graph, double voxel_mm);

}  // namespace dtunet::vessel::tracing
