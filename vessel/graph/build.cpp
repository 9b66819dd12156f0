#include "vessel/graph/build.hpp"

#include "kernels/runtime/expect.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/topology/thinning.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/geometry/paths.hpp"
#include "vessel/graph/bridge.hpp"
#include "vessel/graph/fit.hpp"
#include "vessel/graph/measure.hpp"
#include "vessel/graph/prune.hpp"
#include "vessel/graph/trace.hpp"

namespace dtunet::vessel {
namespace {

using namespace tracing;

/// The canonical order of voxels, with the first at the origin. However a mask is stored, the
/// numbers in this frame are the same to the last bit, so no tie falls differently.
class Frame {
 public:
  explicit Frame(const io::Grid& stored)
      : stored_(stored), orientation_(stored), origin_(orientation_.grid().to_world({})) {}

  io::Grid canonical_grid() const { return moved(orientation_.grid()); }
  io::Grid stored_grid() const { return moved(stored_); }

  Tensor canonical(const Tensor& stored) const { return orientation_.to_canonical(stored); }

  /// Thinning would turn each enclosed hole into a shell.
  Tensor solid(const char* name, const Tensor& mask) const {
    kernels::expect_tensor(name, mask, stored_.shape(), DType::u8, mask.device());
    return kernels::fill_cavities(canonical(mask));
  }

  void move_to_world(Graph& graph) const {
    for (Node& node : graph.nodes) node.position = node.position + origin_;
    for (Branch& branch : graph.branches) {
      for (Point& point : branch.path.points) point = point + origin_;
    }
  }

 private:
  io::Grid moved(io::Grid grid) const {
    for (int axis = 0; axis < 3; ++axis) grid.to_world.rows[axis][3] -= origin_[axis];
    return grid;
  }

  io::Grid stored_;
  Orientation orientation_;
  Point origin_;
};

}  // namespace

Graph build_graph(const Tensor& lumen, const Tensor& centerline, const Tensor& probability,
                  const io::Grid& grid, const GraphOptions& options, const Tensor& thinned) {
  const Frame frame(grid);
  const Tensor solid = frame.solid("lumen", lumen);
  const Tensor& given = centerline.defined() ? centerline : lumen;
  const Tensor filled = centerline.defined() ? frame.solid("centerline", centerline) : solid;
  const bool reuse =
      thinned.defined() && kernels::count_foreground(filled) == kernels::count_foreground(given);
  const Tensor skeleton = reuse ? frame.canonical(thinned) : kernels::thin(filled);
  const Probe probe(solid, frame.canonical_grid());

  Graph graph = trace(skeleton, frame.canonical_grid());
  prune(graph, probe);
  if (options.bridge_gaps) {
    bridge_gaps(graph, probe, probability, frame.stored_grid());
    prune(graph, probe);
  }
  fit_to_lumen(graph, probe);
  measure(graph, probe.voxel_mm());
  frame.move_to_world(graph);
  return graph;
}

std::vector<io::Polyline> trace_centerline(const Tensor& centerline, const io::Grid& grid) {
  const Frame frame(grid);
  const double voxel_mm = voxel_mm_of(grid);
  Graph graph = trace(kernels::thin(frame.solid("centerline", centerline)), frame.canonical_grid());
  merge_junctions(graph, voxel_mm);
  frame.move_to_world(graph);

  std::vector<io::Polyline> pieces;
  pieces.reserve(graph.branches.size());
  for (const Branch& branch : graph.branches)
    pieces.push_back({without_steps(branch.path.points, voxel_mm)});
  for (const Node& node : graph.nodes) {
    if (node.degree == 0) pieces.push_back({{node.position}});
  }
  return pieces;
}

}  // namespace dtunet::vessel
