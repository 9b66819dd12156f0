#include "vessel/graph/measure.hpp"

#include <algorithm>
#include <numbers>

#include "vessel/geometry/paths.hpp"
#include "vessel/graph/edit.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr double kLeastRadiusVoxels = 1;

void measure_branch(Branch& branch, double voxel_mm) {
  const auto& [points, radii] = branch.path;
  branch.length_mm = length_of(points);
  // The points are evenly spaced, and each end stands for half a step.
  const double sum = std::reduce(radii.begin(), radii.end()) - (radii.front() + radii.back()) / 2;
  branch.least_radius_mm = std::ranges::min(radii);
  branch.greatest_radius_mm = std::ranges::max(radii);
  branch.radius_mm = std::clamp(sum / static_cast<double>(radii.size() - 1), branch.least_radius_mm,
                                branch.greatest_radius_mm);
  branch.too_thin = branch.radius_mm < kLeastRadiusVoxels * voxel_mm;
  if (const double chord = norm(points.back() - points.front()); chord > 0)
    branch.tortuosity = std::max(1.0, branch.length_mm / chord);
}

void measure_angles(Graph& graph, const Node& junction, const std::vector<Arm>& arms,
                    double voxel_mm) {
  const double span = junction.radius_mm + std::max(2 * junction.radius_mm, 5 * voxel_mm);
  Points directions;
  for (const Arm arm : arms)
    directions.push_back(direction_between(arm.outwards(graph).points, 0, span));
  for (size_t own = 0; own < arms.size(); ++own) {
    double straightest = -1;
    for (const Point& other : directions)
      straightest = std::max(straightest, -dot(directions[own], other));
    Branch& branch = graph.branches[arms[own].branch];
    (arms[own].is_start ? branch.from : branch.to).angle_degrees =
        std::acos(std::min(straightest, 1.0)) * 180 / std::numbers::pi;
  }
}

void number_components(Graph& graph) {
  Groups components = components_of(graph);
  int count = 0;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const size_t root = components.root(node);
    graph.nodes[node].component = root == node ? count++ : graph.nodes[root].component;
  }
}

}  // namespace

void measure(Graph& graph, double voxel_mm) {
  for (Branch& branch : graph.branches) measure_branch(branch, voxel_mm);
  const std::vector<std::vector<Arm>> arms = arms_by_node(graph);
  for (size_t node = 0; node < arms.size(); ++node) {
    if (arms[node].size() > 2) measure_angles(graph, graph.nodes[node], arms[node], voxel_mm);
  }
  number_components(graph);
}

}  // namespace dtunet::vessel::tracing
