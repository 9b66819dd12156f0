#pragma once

#include <numeric>

#include "vessel/geometry/points.hpp"
#include "vessel/graph/graph.hpp"

// Changes to a graph that know nothing of the lumen.
namespace dtunet::vessel::tracing {

/// Disjoint sets of indices. A set's root is its least member.
class Groups {
 public:
  explicit Groups(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), size_t{0});
  }

  size_t root(size_t member);
  /// False if they were together already.
  bool join(size_t a, size_t b);

 private:
  std::vector<size_t> parents_;
};

Groups components_of(const Graph& graph);

std::vector<double> lengths_of(const Graph& graph);

/// One end of a branch, seen from its node.
struct Arm {
  size_t branch = 0;
  bool is_start = true;

  size_t far_node(const Graph& graph) const;
  /// The branch's path, beginning at this end.
  io::Polyline outwards(const Graph& graph) const;
};

std::vector<std::vector<Arm>> arms_by_node(const Graph& graph);

/// Removes the marked branches, and each node that `heirs` gives another root. Then each chain of
/// branches through nodes of degree 2 becomes one branch, and degrees are counted anew.
void rebuild(Graph& graph, const std::vector<char>& removed, Groups& heirs);

/// The same with nothing to remove.
void join_chains(Graph& graph);

}  // namespace dtunet::vessel::tracing
