// The loop that a pinhole forces on a skeleton can be long, with two lines side by side in one
// vessel. So a loop is judged by the background that it encloses, and not by its length.

#include "vessel/graph/pinholes.hpp"

#include <algorithm>
#include <map>

#include "vessel/graph/edit.hpp"
#include "vessel/graph/paths.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr double kPinholeSquareVoxels = 6;
constexpr size_t kMostNodesSearched = 32;

class Loops {
 public:
  explicit Loops(const Graph& graph)
      : removed(graph.branches.size()),
        graph_(graph),
        arms_(arms_by_node(graph)),
        lengths_(lengths_of(graph)) {}

  /// The points of the shortest loop through a branch; none if there is none nearby.
  Points through(size_t branch) const {
    const size_t start = graph_.branches[branch].from.node;
    std::map<size_t, Arm> way_back;  // Dijkstra's search, from `start` round to the other end
    std::multimap<double, Arm> open{{0, {branch, true}}};
    while (!open.empty() && way_back.size() < kMostNodesSearched && !way_back.contains(start)) {
      const auto [mm, arm] = *open.begin();
      open.erase(open.begin());
      const size_t node = arm.far_node(graph_);
      if (!way_back.try_emplace(node, Arm{arm.branch, !arm.is_start}).second) continue;
      for (const Arm next : arms_[node]) {
        if (next.branch != arm.branch && !removed[next.branch])
          open.emplace(mm + lengths_[next.branch], next);
      }
    }
    Points loop;
    for (auto step = way_back.find(start); step != way_back.end();) {
      const Arm arm = step->second;
      std::ranges::copy(arm.outwards(graph_).points, std::back_inserter(loop));
      step = arm.branch == branch ? way_back.end() : way_back.find(arm.far_node(graph_));
    }
    return loop;
  }

  std::vector<char> removed;

 private:
  const Graph& graph_;
  std::vector<std::vector<Arm>> arms_;
  std::vector<double> lengths_;
};

/// Laces the loop's two sides together from its outermost point on, and adds up the area in which
/// the laces run through background.
bool is_round_pinhole(const Points& loop, const Probe& probe) {
  Points even = resampled({loop}, probe.voxel_mm()).points;
  const double step = length_of(loop) / static_cast<double>(even.size() - 1);
  even.pop_back();
  Point centroid{};
  for (const Point& point : even) centroid = centroid + 1.0 / std::ssize(even) * point;
  const auto off_centre = [&](const Point& point) { return norm(point - centroid); };
  std::rotate(even.begin(), std::ranges::max_element(even, {}, off_centre), even.end());

  double area = 0;
  for (size_t i = 1; i < even.size() - i; ++i) {
    const Point lace = even[even.size() - i] - even[i];
    const int samples = static_cast<int>(norm(lace) / step) + 1;
    for (int sample = 0; sample < samples; ++sample) {
      if (!probe.contains(even[i] + (sample + 0.5) / samples * lace))
        area += step * norm(lace) / samples;
    }
    if (area > kPinholeSquareVoxels * probe.voxel_mm() * probe.voxel_mm()) return false;
  }
  return true;
}

}  // namespace

void open_pinhole_loops(Graph& graph, const Probe& probe) {
  std::vector<std::pair<double, size_t>> by_radius;
  for (size_t index = 0; index < graph.branches.size(); ++index) {
    const Branch& branch = graph.branches[index];
    if (graph.nodes[branch.from.node].degree > 1 && graph.nodes[branch.to.node].degree > 1)
      by_radius.emplace_back(0, index);
  }
#pragma omp parallel for schedule(dynamic, 16)
  for (auto& entry : by_radius)
    entry.first = probe.mean_ball_radius(graph.branches[entry.second].path.points);
  std::ranges::sort(by_radius);

  Loops loops(graph);
  for (const auto& [radius, branch] : by_radius) {
    const Points loop = loops.through(branch);
    loops.removed[branch] = !loop.empty() && is_round_pinhole(loop, probe);
  }
  Groups heirs(graph.nodes.size());
  rebuild(graph, loops.removed, heirs);
}

}  // namespace dtunet::vessel::tracing
