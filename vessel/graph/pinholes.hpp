#pragma once

#include "vessel/graph/graph.hpp"
#include "vessel/graph/probe.hpp"

namespace dtunet::vessel::tracing {

/// Removes the thinnest branch of each loop that runs round no more than a pinhole in the lumen.
void open_pinhole_loops(Graph& graph, const Probe& probe);

}  // namespace dtunet::vessel::tracing
