#pragma once

#include "vessel/atlas/registration.hpp"
#include "vessel/graph/graph.hpp"

namespace dtunet::vessel {

/// Gives each branch the territory that holds most of its path, or none if most lies in none.
void assign_territories(const Registration& registration, Graph& graph);

}  // namespace dtunet::vessel
