#include "vessel/evaluation/radius.hpp"

#include <algorithm>

#include "kernels/topology/components.hpp"
#include "tensor/error.hpp"
#include "vessel/graph/build.hpp"

namespace dtunet::vessel::evaluation {

std::vector<double> radii_along(const Points& centerline, const Tensor& lumen,
                                const io::Grid& grid) {
  const int64_t voxels = kernels::count_foreground(lumen);
  if (voxels == 0 || voxels == lumen.count())
    fail("the lumen has no wall, and so no radius; check that it is a mask");

  const Graph graph = build_graph(lumen, {}, {}, grid, {.bridge_gaps = false});
  io::Polyline measured;
  for (const Branch& branch : graph.branches) {
    std::ranges::copy(branch.path.points, std::back_inserter(measured.points));
    std::ranges::copy(branch.path.radii_mm, std::back_inserter(measured.radii_mm));
  }
  for (const Node& node : graph.nodes) {
    if (node.degree > 0) continue;
    measured.points.push_back(node.position);
    measured.radii_mm.push_back(node.radius_mm);
  }

  std::vector<double> radii;
  for (const Neighbour& neighbour : nearest(centerline, measured.points))
    radii.push_back(measured.radii_mm[neighbour.index]);
  return radii;
}

}  // namespace dtunet::vessel::evaluation
