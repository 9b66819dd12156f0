#include "vessel/graph/prune.hpp"

#include <algorithm>

#include "vessel/geometry/paths.hpp"
#include "vessel/graph/edit.hpp"
#include "vessel/graph/pinholes.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr int kRounds = 8;  // each may lay bare more spurs
constexpr double kTouchingVoxels = 2;
constexpr double kOverlap = 0.75;  // junctions merge within this share of their two radii
// How far a twig must stand out of its junction's ball, besides that ball's radius.
constexpr double kLeastTwigVoxels = 2;
constexpr double kLeastTwigWidths = 0.7;
constexpr double kLongestBlobRadii = 2.5;

void give_radii(Graph& graph, const Probe& probe) {
#pragma omp parallel for schedule(dynamic, 64)
  for (Node& node : graph.nodes) {
    if (node.radius_mm == 0) node.radius_mm = probe.ball_radius(node.position);
  }
}

/// Whether a path from the axis of a vessel fails to stand out of it as a tube. A ridge in a flat
/// vessel, or a prong towards the rim of a cut, can be long, but the lumen is as wide across it.
bool is_stub(const Points& outwards, double vessel_radius, const Probe& probe) {
  const double length = length_of(outwards);
  const double free_mm = length - vessel_radius;
  if (free_mm < std::max(vessel_radius, kLeastTwigVoxels * probe.voxel_mm())) return true;
  const Section across = probe.section(point_at(outwards, vessel_radius + 0.6 * free_mm),
                                       direction_between(outwards, vessel_radius / 2, length));
  return free_mm < kLeastTwigWidths * across.widest_mm;
}

/// A line to a bump on the wall may run far along the vessel first, so the straight way to its tip
/// from the nearest of the junction's other branches is judged as well.
bool is_spur(const Graph& graph, size_t junction, const std::vector<Arm>& arms, Arm arm,
             const Probe& probe) {
  const Points outwards = arm.outwards(graph).points;
  if (is_stub(outwards, graph.nodes[junction].radius_mm, probe)) return true;
  const Point& tip = outwards.back();
  Point foot = outwards.front();
  for (const Arm other : arms) {
    if (other.branch == arm.branch) continue;
    for (const Point& point : graph.branches[other.branch].path.points) {
      if (norm(point - tip) < norm(foot - tip)) foot = point;
    }
  }
  const Point under_tip = point_at(outwards, length_of(outwards) - 3 * probe.voxel_mm());
  const double own_radius = probe.ball_radius(tip);
  const double foot_radius = probe.ball_radius(foot);
  // Of two lines that end side by side, only the thinner may go.
  return own_radius < foot_radius && probe.sees(foot, under_tip) &&
         is_stub({foot, tip}, foot_radius, probe);
}

void cut_spurs(Graph& graph, const Probe& probe) {
  const std::vector<std::vector<Arm>> arms = arms_by_node(graph);
  const std::vector<double> lengths = lengths_of(graph);
  std::vector<char> removed(lengths.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (size_t node = 0; node < arms.size(); ++node) {
    if (arms[node].size() < 3) continue;
    std::vector<size_t> spurs;
    for (const Arm arm : arms[node]) {
      if (graph.nodes[arm.far_node(graph)].degree == 1 && !graph.branches[arm.branch].bridged &&
          is_spur(graph, node, arms[node], arm, probe)) {
        spurs.push_back(arm.branch);
      }
    }
    if (spurs.size() == arms[node].size()) {  // a stub of a vessel keeps its longest line
      std::ranges::stable_sort(spurs, {}, [&](size_t spur) { return lengths[spur]; });
      spurs.resize(spurs.size() - 2);
    }
    for (const size_t spur : spurs) removed[spur] = true;
  }

  Groups heirs(graph.nodes.size());
  for (size_t index = 0; index < removed.size(); ++index) {
    if (!removed[index]) continue;
    Node& from = graph.nodes[graph.branches[index].from.node];
    Node& to = graph.nodes[graph.branches[index].to.node];
    from = to = from.degree == 1 ? to : from;
    heirs.join(graph.branches[index].from.node, graph.branches[index].to.node);
  }
  rebuild(graph, removed, heirs);
}

/// A ball thins to a short line in no particular direction.
void shrink_blobs(Graph& graph, const Probe& probe) {
  std::vector<char> removed(graph.branches.size());
  Groups heirs(graph.nodes.size());
  for (size_t index = 0; index < removed.size(); ++index) {
    const Branch& branch = graph.branches[index];
    Node& from = graph.nodes[branch.from.node];
    Node& to = graph.nodes[branch.to.node];
    if (from.degree != 1 || to.degree != 1) continue;
    const double length = length_of(branch.path.points);
    const Point middle = point_at(branch.path.points, length / 2);
    const double radius = probe.ball_radius(middle);
    if (length >= radius) continue;
    const Point axis = unit(to.position - from.position);
    if (probe.reach(middle, axis).mm + probe.reach(middle, -1.0 * axis).mm >
        kLongestBlobRadii * radius)
      continue;
    from = to = {middle, radius};
    removed[index] = heirs.join(branch.from.node, branch.to.node);
  }
  rebuild(graph, removed, heirs);
}

}  // namespace

void merge_junctions(Graph& graph, double voxel_mm) {
  const std::vector<double> lengths = lengths_of(graph);
  const auto within = [&](const Node& a, const Node& b) {
    return std::max({a.radius_mm, b.radius_mm, kOverlap * (a.radius_mm + b.radius_mm),
                     kTouchingVoxels * voxel_mm});
  };
  std::vector<size_t> links;
  for (size_t index = 0; index < lengths.size(); ++index) {
    const Branch& branch = graph.branches[index];
    const Node& from = graph.nodes[branch.from.node];
    const Node& to = graph.nodes[branch.to.node];
    if (from.degree > 2 && to.degree > 2 && !branch.bridged && lengths[index] < within(from, to))
      links.push_back(index);
  }
  std::ranges::stable_sort(links, {}, [&](size_t link) { return lengths[link]; });

  Groups heirs(graph.nodes.size());
  std::vector<double> members(graph.nodes.size(), 1);
  std::vector<char> removed(lengths.size());
  for (const size_t link : links) {
    size_t a = heirs.root(graph.branches[link].from.node);
    size_t b = heirs.root(graph.branches[link].to.node);
    if (a > b) std::swap(a, b);
    Node& heir = graph.nodes[a];
    const Node& other = graph.nodes[b];
    // Asked again of the merged junctions, so that a row of twigs does not roll up into one.
    if (norm(other.position - heir.position) >= within(heir, other)) continue;
    removed[link] = true;
    if (!heirs.join(a, b)) continue;
    members[a] += members[b];
    heir.position = heir.position + members[b] / members[a] * (other.position - heir.position);
    heir.radius_mm = std::max(heir.radius_mm, other.radius_mm);
  }
  rebuild(graph, removed, heirs);
}

void prune(Graph& graph, const Probe& probe) {
  give_radii(graph, probe);
  for (int round = 0; round < kRounds; ++round) {
    const size_t before = graph.branches.size();
    open_pinhole_loops(graph, probe);
    cut_spurs(graph, probe);
    merge_junctions(graph, probe.voxel_mm());
    if (graph.branches.size() == before) break;
  }
  shrink_blobs(graph, probe);
}

}  // namespace dtunet::vessel::tracing
