#include "vessel/graph/fit.hpp"

#include <algorithm>

#include "vessel/geometry/paths.hpp"
#include "vessel/graph/edit.hpp"
#include "vessel/graph/fit_branch.hpp"

namespace dtunet::vessel::tracing {
namespace {

// How firmly a junction holds to the skeleton's, against branches whose weights add up to 1.
constexpr double kInertia = 0.005;

struct Axis {
  Point start{};
  Point direction{};
  double radius_mm = 0;
};

/// The least-squares meeting point of the axes, in which wide vessels count for more.
Point meeting_point(const std::vector<Axis>& axes, const Point& guess) {
  double total = 0;
  for (const Axis& axis : axes) total += axis.radius_mm;
  io::Affine normal = io::Affine::scaling({kInertia, kInertia, kInertia});
  Point pull{};
  for (const auto& [start, direction, radius_mm] : axes) {
    const double weight = radius_mm / total;
    pull = pull + weight * (start - guess - dot(start - guess, direction) * direction);
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j)
        normal.rows[i][j] += weight * ((i == j ? 1 : 0) - direction[i] * direction[j]);
    }
  }
  return guess + normal.inverse()(pull);
}

/// Thinning puts a junction where the walls part, which in a narrow fork is well past where the
/// axes do. It moves towards that point as far as it stays deep in the lumen and behind its arms.
void place_junction(Node& junction, const std::vector<Axis>& axes, const Probe& probe) {
  const Point move = meeting_point(axes, junction.position) - junction.position;
  for (const double share : {1.0, 0.5, 0.25}) {
    const Point moved = junction.position + share * move;
    const auto lies_ahead = [&](const Axis& axis) {
      return dot(axis.start - moved, axis.direction) > 0;
    };
    if (share * norm(move) < 3 * junction.radius_mm && std::ranges::all_of(axes, lies_ahead) &&
        probe.contains(moved) && probe.ball_radius(moved) > 0.75 * junction.radius_mm) {
      junction.position = moved;
      return;
    }
  }
}

void place_node(Node& node, const std::vector<Arm>& arms, const Graph& graph, const Probe& probe) {
  std::vector<Axis> axes;
  for (const Arm arm : arms) {
    const auto [points, radii] = arm.outwards(graph);
    const double span = std::max(5 * probe.voxel_mm(), 2 * radii.front());
    axes.push_back({points.front(), direction_between(points, 0, span), radii.front()});
  }
  if (axes.size() > 2) {
    place_junction(node, axes, probe);
  } else if (!axes.empty()) {
    node.position = axes.front().start;
    node.radius_mm = axes.front().radius_mm;
  }
}

/// Inside a junction a branch keeps the radius with which it arrives.
void attach(Branch& branch, const Graph& graph, double voxel_mm) {
  auto& [points, radii] = branch.path;
  for (const BranchEnd& end : {branch.from, branch.to}) {
    points.insert(points.begin(), graph.nodes[end.node].position);
    radii.insert(radii.begin(), radii.front());
    reverse(branch.path);
  }
  branch.path = resampled(branch.path, voxel_mm);
  points = smoothed(points, 1.5 * voxel_mm);
}

}  // namespace

void fit_to_lumen(Graph& graph, const Probe& probe) {
  const std::vector<std::vector<Arm>> arms = arms_by_node(graph);
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (Branch& branch : graph.branches)
      fit_branch(branch, graph.nodes[branch.from.node], graph.nodes[branch.to.node], probe);
#pragma omp for schedule(dynamic, 64)
    for (size_t node = 0; node < arms.size(); ++node)
      place_node(graph.nodes[node], arms[node], graph, probe);
#pragma omp for schedule(dynamic, 16)
    for (Branch& branch : graph.branches) attach(branch, graph, probe.voxel_mm());
  }
}

}  // namespace dtunet::vessel::tracing
