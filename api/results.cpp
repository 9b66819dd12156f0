#include "api/results.hpp"

#include <cmath>

#include "api/boundary.hpp"
#include "vessel/graph/totals.hpp"

using namespace dtunet;
using namespace dtunet::embedding;

dtunet_status dtunet_graph_totals(const dtunet_graph* graph, dtunet_totals* totals) {
  return guarded([&] {
    const vessel::Graph& whole = required(graph, "graph").graph;
    const vessel::GraphTotals sums = vessel::totals_of(whole);
    int64_t points = 0;
    for (const vessel::Branch& branch : whole.branches) points += std::ssize(branch.path.points);
    write_struct({.struct_size = 0,
                  .nodes = std::ssize(whole.nodes),
                  .branches = sums.branches,
                  .points = points,
                  .junctions = sums.junctions,
                  .ends = sums.ends,
                  .components = sums.components,
                  .loops = sums.loops,
                  .bridged = sums.bridged,
                  .length_mm = sums.length_mm,
                  .mean_radius_mm = sums.mean_radius_mm},
                 totals, "totals");
  });
}

dtunet_status dtunet_graph_node(const dtunet_graph* graph, int64_t index, dtunet_node* node) {
  return guarded([&] {
    const std::vector<vessel::Node>& nodes = required(graph, "graph").graph.nodes;
    expect_index(index, nodes.size());
    const vessel::Node& one = nodes[index];
    write_struct({.struct_size = 0,
                  .position = {one.position[0], one.position[1], one.position[2]},
                  .radius_mm = one.radius_mm,
                  .degree = one.degree,
                  .component = one.component},
                 node, "node");
  });
}

dtunet_status dtunet_graph_branch(const dtunet_graph* graph, int64_t index, dtunet_branch* branch) {
  static_assert(sizeof(io::Point) == 3 * sizeof(double));
  return guarded([&] {
    const vessel::Graph& whole = required(graph, "graph").graph;
    expect_index(index, whole.branches.size());
    const vessel::Branch& one = whole.branches[index];
    write_struct({.struct_size = 0,
                  .component = whole.nodes[one.from.node].component,
                  .from_node = static_cast<int64_t>(one.from.node),
                  .to_node = static_cast<int64_t>(one.to.node),
                  .point_count = std::ssize(one.path.points),
                  .points = reinterpret_cast<const double*>(one.path.points.data()),
                  .radii_mm = one.path.radii_mm.data(),
                  .length_mm = one.length_mm,
                  .radius_mm = one.radius_mm,
                  .least_radius_mm = one.least_radius_mm,
                  .greatest_radius_mm = one.greatest_radius_mm,
                  .tortuosity = one.tortuosity.value_or(NAN),
                  .from_angle_degrees = one.from.angle_degrees.value_or(NAN),
                  .to_angle_degrees = one.to.angle_degrees.value_or(NAN),
                  .cut_by_border = one.cut_by_border,
                  .too_thin = one.too_thin,
                  .bridged = one.bridged},
                 branch, "branch");
  });
}

void dtunet_graph_free(dtunet_graph* graph) { delete graph; }

int64_t dtunet_scores_count(const dtunet_scores* scores) {
  return scores != nullptr ? std::ssize(scores->scores) : 0;
}

dtunet_status dtunet_scores_get(const dtunet_scores* scores, int64_t index, dtunet_score* score) {
  return guarded([&] {
    expect_index(index, required(scores, "scores").scores.size());
    const auto& [measure, value] = scores->scores[index];
    write_struct({0, measure.group.c_str(), measure.name.c_str(), value}, score, "score");
  });
}

void dtunet_scores_free(dtunet_scores* scores) { delete scores; }
