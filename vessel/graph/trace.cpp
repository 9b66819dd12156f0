#include "vessel/graph/trace.hpp"

#include "vessel/geometry/host_mask.hpp"
#include "vessel/geometry/vectors.hpp"
#include "vessel/graph/edit.hpp"

namespace dtunet::vessel::tracing {
namespace {

/// For the indices (i, j, k).
bool has(const HostMask& skeleton, const Point& at) {
  return skeleton.has(static_cast<int64_t>(at[2]), static_cast<int64_t>(at[1]),
                      static_cast<int64_t>(at[0]));
}

/// A diagonal step is no link if the line turns the corner through a voxel between its ends.
bool is_linked(const HostMask& skeleton, const Point& at, const Point& step) {
  if (!has(skeleton, at + step)) return false;
  for (int axes = 1; axes < 7; ++axes) {
    const Point part{step[0] * (axes & 1), step[1] * (axes >> 1 & 1), step[2] * (axes >> 2)};
    if (part != Point{} && part != step && has(skeleton, at + part)) return false;
  }
  return true;
}

/// To the 13 neighbours that come later in memory.
Points forward_steps() {
  Points steps;
  for (int neighbour = 14; neighbour < 27; ++neighbour) {
    const int i = neighbour % 3, j = neighbour / 3 % 3, k = neighbour / 9;
    steps.push_back({i - 1.0, j - 1.0, k - 1.0});
  }
  return steps;
}

}  // namespace

Graph trace(const Tensor& skeleton, const io::Grid& grid) {
  const HostMask voxels(skeleton);
  Points indices;
  voxels.for_each_voxel([&](double k, double j, double i) { indices.push_back({i, j, k}); });
  Graph graph;
  graph.nodes.reserve(indices.size());
  for (const Point& at : indices) graph.nodes.push_back({grid.to_world(at)});

  for (const Point& step : forward_steps()) {
    size_t to = 0;  // neighbours come in the order of their voxels, so one sweep finds them all
    for (size_t from = 0; from < indices.size(); ++from) {
      if (!is_linked(voxels, indices[from], step)) continue;
      while (indices[to] != indices[from] + step) ++to;
      graph.branches.push_back(
          {{from}, {to}, {{graph.nodes[from].position, graph.nodes[to].position}}});
    }
  }
  join_chains(graph);
  return graph;
}

}  // namespace dtunet::vessel::tracing
