#pragma once

#include "vessel/graph/graph.hpp"
#include "vessel/graph/probe.hpp"

namespace dtunet::vessel::tracing {

/// Centres a branch's path, gives it radii, leads it out to its free ends and sets `cut_by_border`.
/// It leaves the path short of a junction, where the lumen belongs to no one branch.
void fit_branch(Branch& branch, const Node& from, const Node& to, const Probe& probe);

}  // namespace dtunet::vessel::tracing
