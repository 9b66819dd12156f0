#pragma once

#include "vessel/graph/graph.hpp"
#include "vessel/graph/probe.hpp"

namespace dtunet::vessel::tracing {

/// Joins free ends to other components that lie just ahead of them. `probability` is f32 on `grid`,
/// or absent. A bridge never closes a loop.
void bridge_gaps(Graph& graph, const Probe& probe, const Tensor& probability, const io::Grid& grid);

}  // namespace dtunet::vessel::tracing
