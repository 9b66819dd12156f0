#pragma once

#include "vessel/graph/graph.hpp"
#include "vessel/graph/probe.hpp"

namespace dtunet::vessel::tracing {

/// Makes one junction of those that touch or whose balls overlap deeply.
void merge_junctions(Graph& graph, double voxel_mm);

/// Gives each node its radius, merges junctions, and removes tiny loops and spurs. No component
/// goes.
void prune(Graph& graph, const Probe& probe);

}  // namespace dtunet::vessel::tracing
