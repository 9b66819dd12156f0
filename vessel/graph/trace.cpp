#include "vessel/graph/trace.hpp"

#include "vessel/graph/edit.hpp"
#include "vessel/graph/vectors.hpp"

namespace dtunet::vessel::tracing {
namespace {

class Skeleton {
 public:
  Skeleton(const Tensor& mask, const io::Grid& grid)
      : mask_(mask.to(Device::cpu())), voxels_(mask_.span<uint8_t>()), size_(grid.size) {}

  /// The voxels' indices (i, j, k), in the order of memory.
  Points indices() const { return voxel_centres(mask_, {size_, {}}); }

  int64_t offset(const Point& at) const {
    return static_cast<int64_t>((at[2] * size_[1] + at[1]) * size_[0] + at[0]);
  }

  /// A diagonal step is no link if the line turns the corner through a voxel between its ends.
  bool is_linked(const Point& at, const Point& step) const {
    if (!has(at + step)) return false;
    for (int axes = 1; axes < 7; ++axes) {
      const Point part{step[0] * (axes & 1), step[1] * (axes >> 1 & 1), step[2] * (axes >> 2)};
      if (part != Point{} && part != step && has(at + part)) return false;
    }
    return true;
  }

 private:
  bool has(const Point& at) const {
    const auto fits = [&](int axis) { return at[axis] >= 0 && at[axis] < size_[axis]; };
    return fits(0) && fits(1) && fits(2) && voxels_[offset(at)] != 0;
  }

  Tensor mask_;
  std::span<const uint8_t> voxels_;
  std::array<int64_t, 3> size_;
};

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
  const Skeleton voxels(skeleton, grid);
  const Points indices = voxels.indices();
  Graph graph;
  graph.nodes.reserve(indices.size());
  for (const Point& at : indices) graph.nodes.push_back({grid.to_world(at)});

  for (const Point& step : forward_steps()) {
    size_t to = 0;  // neighbours come in the order of their voxels, so one sweep finds them all
    for (size_t from = 0; from < indices.size(); ++from) {
      if (!voxels.is_linked(indices[from], step)) continue;
      while (indices[to] != indices[from] + step) ++to;
      graph.branches.push_back(
          {{from}, {to}, {{graph.nodes[from].position, graph.nodes[to].position}}});
    }
  }
  join_chains(graph);
  return graph;
}

}  // namespace dtunet::vessel::tracing
