// The loop that a pinhole forces on a skeleton can be long, with two lines side by side in one
// vessel. So a loop is judged by the background that it encloses, and not by its length.

#include "vessel/graph/pinholes.hpp"

#include <algorithm>

#include "vessel/geometry/paths.hpp"
#include "vessel/graph/edit.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr double kPinholeSquareVoxels = 6;
constexpr size_t kMostNodesSearched = 32;

/// Finds loops. In dense noise it searches from every branch, so it keeps all that a search reads
/// in one compact table, and allocates nothing until it has found a loop.
class Loops {
 public:
  explicit Loops(const Graph& graph) : graph_(graph) {
    const std::vector<double> lengths = lengths_of(graph);
    for (const std::vector<Arm>& arms : arms_by_node(graph)) {
      first_links_.push_back(links_.size());
      for (const Arm arm : arms) links_.push_back({arm, arm.far_node(graph), lengths[arm.branch]});
    }
    first_links_.push_back(links_.size());
  }

  /// The points of the shortest loop through a branch; none if there is none nearby.
  Points through(size_t branch, const std::vector<char>& removed) {
    // Dijkstra's search, from the branch's far end round to its start.
    const Branch& first = graph_.branches[branch];
    settled_.clear();
    open_.assign({{{{branch, true}, first.to.node, 0}, 0}});
    while (!open_.empty() && settled_.size() < kMostNodesSearched) {
      const Link last = settled_.emplace_back(open_.back()).link;
      open_.pop_back();
      if (last.node == first.from.node) return way_back();
      for (size_t i = first_links_[last.node]; i < first_links_[last.node + 1]; ++i) {
        const auto& [arm, node, mm] = links_[i];
        if (arm.branch != last.arm.branch && !removed[arm.branch])
          offer({{arm, node, last.mm + mm}, settled_.size() - 1});
      }
    }
    return {};
  }

 private:
  struct Link {
    Arm arm;
    size_t node = 0;  // to which it leads
    double mm = 0;
  };

  /// A way from the start, by its last link, which has the length of the whole.
  struct Way {
    Link link;
    size_t before = 0;  // among the settled
  };

  /// Keeps the shortest way to each node, and the nearest node last. Of equals the first wins.
  void offer(const Way& way) {
    const auto is_rival = [&](const Way& other) { return other.link.node == way.link.node; };
    if (std::ranges::any_of(settled_, is_rival)) return;
    if (const auto rival = std::ranges::find_if(open_, is_rival); rival != open_.end()) {
      if (rival->link.mm <= way.link.mm) return;
      open_.erase(rival);
    }
    const auto is_nearer = [&](const Way& other) { return other.link.mm <= way.link.mm; };
    open_.insert(std::ranges::find_if(open_, is_nearer), way);
    if (open_.size() + settled_.size() > kMostNodesSearched) open_.erase(open_.begin());
  }

  Points way_back() const {
    Points loop;
    for (size_t step = settled_.size() - 1;; step = settled_[step].before) {
      const Arm arm = settled_[step].link.arm;
      const Points& points = graph_.branches[arm.branch].path.points;
      arm.is_start ? loop.insert(loop.end(), points.rbegin(), points.rend())
                   : loop.insert(loop.end(), points.begin(), points.end());
      if (step == 0) return loop;
    }
  }

  const Graph& graph_;
  std::vector<Link> links_;
  std::vector<size_t> first_links_;  // of each node
  std::vector<Way> settled_;
  std::vector<Way> open_;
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
  std::vector<char> removed(graph.branches.size());
  for (const auto& [radius, branch] : by_radius) {
    const Points loop = loops.through(branch, removed);
    removed[branch] = !loop.empty() && is_round_pinhole(loop, probe);
  }
  Groups heirs(graph.nodes.size());
  rebuild(graph, removed, heirs);
}

}  // namespace dtunet::vessel::tracing
