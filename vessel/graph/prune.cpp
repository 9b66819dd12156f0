#include "vessel/graph/prune.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <utility>

#include "vessel/graph/edit.hpp"
#include "vessel/graph/paths.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr int kRounds = 3;  // each may lay bare more spurs; more would eat into a short tree
constexpr double kTouchingVoxels = 2;
constexpr double kLeastHoleVoxels = 1;  // as a radius
// How far a twig must stand out of its junction's ball: in voxels, and in its own radii.
constexpr double kLeastTwigVoxels = 2;
constexpr double kLeastTwigRadii = 1.5;

void give_radii(Graph& graph, const Probe& probe) {
#pragma omp parallel for schedule(dynamic, 64)
  for (Node& node : graph.nodes) {
    if (node.radius_mm == 0) node.radius_mm = probe.ball_radius(node.position);
  }
}

std::vector<double> lengths_of(const Graph& graph) {
  std::vector<double> lengths;
  lengths.reserve(graph.branches.size());
  for (const Branch& branch : graph.branches) lengths.push_back(length_of(branch.path.points));
  return lengths;
}

double mean_ball_radius(const Branch& branch, const Probe& probe) {
  constexpr int kSamples = 4;
  const double length = length_of(branch.path.points);
  double sum = 0;
  for (int i = 0; i < kSamples; ++i)
    sum += probe.ball_radius(point_at(branch.path.points, length * (i + 0.5) / kSamples));
  return sum / kSamples;
}

/// A loop that runs round a pinhole is about as long as the vessel's own girth.
bool is_pinhole(double loop_mm, double radius_mm, const Probe& probe) {
  return loop_mm < 2 * std::numbers::pi * (radius_mm + kLeastHoleVoxels * probe.voxel_mm());
}

/// Such a loop is one branch from a node to itself, or two between the same nodes.
void open_tiny_loops(Graph& graph, const Probe& probe) {
  const std::vector<double> lengths = lengths_of(graph);
  std::vector<char> removed(lengths.size());
  std::map<std::pair<size_t, size_t>, size_t> between;
  for (size_t index = 0; index < lengths.size(); ++index) {
    const Branch& branch = graph.branches[index];
    if (branch.from.node == branch.to.node) {
      removed[index] = is_pinhole(lengths[index], mean_ball_radius(branch, probe), probe);
      continue;
    }
    if (graph.nodes[branch.from.node].degree == 1 || graph.nodes[branch.to.node].degree == 1)
      continue;
    size_t& twin =
        between.try_emplace(std::minmax(branch.from.node, branch.to.node), index).first->second;
    if (twin == index) continue;
    const double own = mean_ball_radius(branch, probe);
    const double other = mean_ball_radius(graph.branches[twin], probe);
    if (!is_pinhole(lengths[index] + lengths[twin], (own + other) / 2, probe)) continue;
    removed[own > other ? std::exchange(twin, index) : index] = true;
  }
  Groups heirs(graph.nodes.size());
  rebuild(graph, removed, heirs);
}

/// A ridge in a flat vessel, or a prong towards the rim of a cut, can be long. But it is no tube:
/// across it, the lumen is as wide as it is long.
bool is_spur(const Points& outwards, double junction_mm, const Probe& probe) {
  const double length = length_of(outwards);
  const double free_mm = length - junction_mm;
  if (free_mm < kLeastTwigVoxels * probe.voxel_mm()) return true;
  const Section across = probe.section(point_at(outwards, junction_mm + free_mm / 2),
                                       direction_between(outwards, junction_mm / 2, length));
  return free_mm < kLeastTwigRadii * across.radius_mm;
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
      if (graph.nodes[arm.far_node(graph)].degree == 1 &&
          is_spur(arm.outwards(graph).points, graph.nodes[node].radius_mm, probe)) {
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
    from = to = {middle, radius};
    removed[index] = heirs.join(branch.from.node, branch.to.node);
  }
  rebuild(graph, removed, heirs);
}

}  // namespace

void merge_junctions(Graph& graph, double voxel_mm) {
  const std::vector<double> lengths = lengths_of(graph);
  const auto within = [&](const Node& a, const Node& b) {
    return std::max({a.radius_mm, b.radius_mm, kTouchingVoxels * voxel_mm});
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
    const auto [a, b] = std::ranges::minmax(
        {heirs.root(graph.branches[link].from.node), heirs.root(graph.branches[link].to.node)});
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
    cut_spurs(graph, probe);
    merge_junctions(graph, probe.voxel_mm());
    open_tiny_loops(graph, probe);
    if (graph.branches.size() == before) break;
  }
  shrink_blobs(graph, probe);
}

}  // namespace dtunet::vessel::tracing
