#pragma once

#include <string>

#include "io/files/bytes.hpp"
#include "vessel/graph/totals.hpp"

// A graph as the contents of files. docs/graph.md describes each.
namespace dtunet::vessel {

std::string branches_csv(const Graph& graph);
std::string graph_json(const Graph& graph);
std::string graph_ml(const Graph& graph);
io::Bytes graph_vtp(const Graph& graph);

/// One JSON object.
std::string totals_json(const GraphTotals& totals);

std::vector<io::Polyline> paths_of(const Graph& graph);

}  // namespace dtunet::vessel
