#include "vessel/graph/bridge.hpp"

#include <algorithm>
#include <map>

#include "kernels/runtime/expect.hpp"
#include "vessel/geometry/paths.hpp"
#include "vessel/graph/edit.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr size_t kNeighbours = 48;  // path points that an end looks at
constexpr double kLongestGapVoxels = 6;
constexpr double kLongestSupportedGapVoxels = 10;
constexpr double kLeastCosine = 0.85;
constexpr double kLeastProbability = 0.2;

/// A point of a branch's path.
using Site = std::pair<size_t, size_t>;

struct End {
  size_t node = 0;
  Point heading{};
};

struct Bridge {
  size_t node = 0;
  Site target;
  Points gap;  // samples of its stretch outside the lumen
  double cost = 0;
};

std::vector<End> free_ends(const Graph& graph, const Probe& probe) {
  std::vector<End> ends;
  const std::vector<std::vector<Arm>> arms = arms_by_node(graph);
  for (size_t node = 0; node < arms.size(); ++node) {
    if (arms[node].size() != 1) continue;
    const double span = std::max(5 * probe.voxel_mm(), 3 * graph.nodes[node].radius_mm);
    ends.push_back({node, -1.0 * direction_between(arms[node][0].outwards(graph).points, 0, span)});
  }
  return ends;
}

std::optional<size_t> node_at(const Graph& graph, const Site& site) {
  const Branch& branch = graph.branches[site.first];
  if (site.second == 0) return branch.from.node;
  if (site.second + 1 == branch.path.points.size()) return branch.to.node;
  return {};
}

std::vector<Bridge> candidates(const Graph& graph, const Probe& probe, Groups& components,
                               double gap_mm) {
  const std::vector<End> ends = free_ends(graph, probe);
  if (ends.empty()) return {};
  std::map<size_t, Point> headings;
  Points ahead;
  for (const auto& [node, heading] : ends) {
    headings[node] = heading;
    const double mm = graph.nodes[node].radius_mm + gap_mm / 2;
    ahead.push_back(graph.nodes[node].position + mm * heading);
  }
  std::vector<Site> sites;
  Points places;
  for (size_t branch = 0; branch < graph.branches.size(); ++branch) {
    for (size_t i = 0; const Point& point : graph.branches[branch].path.points) {
      sites.emplace_back(branch, i++);
      places.push_back(point);
    }
  }

  const double step = probe.voxel_mm() / 2;
  const auto near = nearest_several(ahead, places, kNeighbours);
  std::vector<Bridge> bridges;
  for (size_t end = 0; end < ends.size(); ++end) {
    const auto& [node, heading] = ends[end];
    const Point& from = graph.nodes[node].position;
    for (const uint32_t index : near[end]) {
      const Site site = sites[index];
      if (components.root(node) == components.root(graph.branches[site.first].from.node)) continue;
      const Point direction = unit(places[index] - from);
      const double cosine = dot(direction, heading);
      if (cosine < kLeastCosine) continue;
      const std::optional<size_t> other = node_at(graph, site);
      const bool faces_an_end =
          other && headings.contains(*other) && -dot(direction, headings[*other]) >= kLeastCosine;

      const double length = norm(places[index] - from);
      Bridge bridge{node, site, {}, length / cosine * (faces_an_end ? 0.5 : 1)};
      const size_t most = std::lround(gap_mm / step);
      for (int i = 1; i * step < length && bridge.gap.size() <= most; ++i) {
        const Point sample = from + i * step * direction;
        if (!probe.contains(sample)) bridge.gap.push_back(sample);
      }
      if (bridge.gap.size() <= most) bridges.push_back(std::move(bridge));
    }
  }
  return bridges;
}

void drop_unsupported(std::vector<Bridge>& bridges, const Tensor& probability,
                      const io::Grid& grid) {
  kernels::expect_tensor("probability", probability, grid.shape(), DType::f32,
                         probability.device());
  Points samples;
  for (const Bridge& bridge : bridges)
    samples.insert(samples.end(), bridge.gap.begin(), bridge.gap.end());
  const std::vector<float> values = values_at(probability, grid, samples);
  std::vector<Bridge> supported;
  auto next = values.begin();
  for (Bridge& bridge : bridges) {
    const auto count = std::ssize(bridge.gap);
    const double sum = std::reduce(next, next + count, 0.0);
    next += count;
    if (sum >= kLeastProbability * count) supported.push_back(std::move(bridge));
  }
  bridges = std::move(supported);
}

/// The node at a site, for which its branch is cut in two if need be. The part before the site
/// keeps the branch's number.
size_t split_at(Graph& graph, const Site& site) {
  if (const std::optional<size_t> node = node_at(graph, site)) return *node;
  Branch& before = graph.branches[site.first];
  Branch after = before;
  before.to.node = after.from.node = graph.nodes.size();
  before.path.points.resize(site.second + 1);
  after.path.points.erase(after.path.points.begin(), after.path.points.begin() + site.second);
  graph.nodes.push_back({after.path.points.front()});
  graph.branches.push_back(std::move(after));
  return graph.nodes.size() - 1;
}

}  // namespace

void bridge_gaps(Graph& graph, const Probe& probe, const Tensor& probability,
                 const io::Grid& grid) {
  Groups components = components_of(graph);
  const double gap_voxels = probability.defined() ? kLongestSupportedGapVoxels : kLongestGapVoxels;
  std::vector<Bridge> bridges = candidates(graph, probe, components, gap_voxels * probe.voxel_mm());
  if (probability.defined()) drop_unsupported(bridges, probability, grid);
  std::ranges::stable_sort(bridges, {}, &Bridge::cost);

  std::vector<char> taken(graph.nodes.size());
  std::multimap<Site, size_t, std::greater<>> chosen;  // last first, so that splits move no site
  for (const Bridge& bridge : bridges) {
    const size_t other = graph.branches[bridge.target.first].from.node;
    if (taken[bridge.node] || !components.join(bridge.node, other)) continue;
    taken[bridge.node] = true;
    if (const std::optional<size_t> node = node_at(graph, bridge.target)) taken[*node] = true;
    chosen.emplace(bridge.target, bridge.node);
  }
  for (const auto& [site, from] : chosen) {
    const size_t to = split_at(graph, site);
    graph.branches.push_back({.from = {from},
                              .to = {to},
                              .path = {{graph.nodes[from].position, graph.nodes[to].position}},
                              .bridged = true});
  }
  join_chains(graph);
}

}  // namespace dtunet::vessel::tracing
