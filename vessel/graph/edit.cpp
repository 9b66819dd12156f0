#include "vessel/graph/edit.hpp"

#include <algorithm>

#include "vessel/geometry/paths.hpp"

namespace dtunet::vessel::tracing {
namespace {

/// Follows branches from `arm` through nodes of degree 2, and marks them as `used`.
Branch chain_from(const Graph& graph, const std::vector<std::vector<Arm>>& arms, size_t start,
                  Arm arm, std::vector<char>& used) {
  Branch chain{.from = {start}, .to = {start}, .path = {{graph.nodes[start].position}}};
  Points& points = chain.path.points;
  while (!used[arm.branch]) {
    used[arm.branch] = true;
    const Branch& link = graph.branches[arm.branch];
    const Points& own = link.path.points;
    if (arm.is_start) {
      points.insert(points.end(), own.begin() + 1, own.end() - 1);
    } else {
      points.insert(points.end(), own.rbegin() + 1, own.rend() - 1);
    }
    chain.to.node = arm.far_node(graph);
    chain.bridged |= link.bridged;
    points.push_back(graph.nodes[chain.to.node].position);

    const std::vector<Arm>& next = arms[chain.to.node];
    if (next.size() != 2) break;
    arm = next[next[0].branch == arm.branch ? 1 : 0];
  }
  return chain;
}

std::vector<Branch> chains_of(const Graph& graph, const std::vector<std::vector<Arm>>& arms) {
  std::vector<Branch> chains;
  std::vector<char> used(graph.branches.size());
  // What the first pass leaves are rings.
  for (const bool of_degree_2 : {false, true}) {
    for (size_t node = 0; node < arms.size(); ++node) {
      if ((arms[node].size() == 2) != of_degree_2) continue;
      for (const Arm arm : arms[node]) {
        if (!used[arm.branch]) chains.push_back(chain_from(graph, arms, node, arm, used));
      }
    }
  }
  return chains;
}

}  // namespace

size_t Groups::root(size_t member) {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

bool Groups::join(size_t a, size_t b) {
  a = root(a);
  b = root(b);
  parents_[std::max(a, b)] = std::min(a, b);
  return a != b;
}

Groups components_of(const Graph& graph) {
  Groups components(graph.nodes.size());
  for (const Branch& branch : graph.branches) components.join(branch.from.node, branch.to.node);
  return components;
}

std::vector<double> lengths_of(const Graph& graph) {
  std::vector<double> lengths;
  lengths.reserve(graph.branches.size());
  for (const Branch& branch : graph.branches) lengths.push_back(length_of(branch.path.points));
  return lengths;
}

size_t Arm::far_node(const Graph& graph) const {
  return is_start ? graph.branches[branch].to.node : graph.branches[branch].from.node;
}

io::Polyline Arm::outwards(const Graph& graph) const {
  io::Polyline path = graph.branches[branch].path;
  if (!is_start) reverse(path);
  return path;
}

std::vector<std::vector<Arm>> arms_by_node(const Graph& graph) {
  std::vector<std::vector<Arm>> arms(graph.nodes.size());
  for (size_t branch = 0; branch < graph.branches.size(); ++branch) {
    arms[graph.branches[branch].from.node].push_back({branch, true});
    arms[graph.branches[branch].to.node].push_back({branch, false});
  }
  return arms;
}

void rebuild(Graph& graph, const std::vector<char>& removed, Groups& heirs) {
  for (Branch& branch : graph.branches) {
    branch.from.node = heirs.root(branch.from.node);
    branch.to.node = heirs.root(branch.to.node);
  }
  std::vector<std::vector<Arm>> arms = arms_by_node(graph);
  for (std::vector<Arm>& own : arms)
    std::erase_if(own, [&](const Arm& arm) { return removed[arm.branch]; });
  graph.branches = chains_of(graph, arms);

  for (Node& node : graph.nodes) node.degree = 0;
  for (const Branch& branch : graph.branches) {
    ++graph.nodes[branch.from.node].degree;
    ++graph.nodes[branch.to.node].degree;
  }
  std::vector<size_t> numbers(graph.nodes.size());
  size_t kept = 0;
  for (size_t node = 0; node < numbers.size(); ++node) {
    const bool stands_alone = arms[node].empty() && heirs.root(node) == node;
    if (graph.nodes[node].degree == 0 && !stands_alone) continue;
    numbers[node] = kept;
    graph.nodes[kept++] = graph.nodes[node];
  }
  graph.nodes.resize(kept);
  for (Branch& branch : graph.branches) {
    branch.from.node = numbers[branch.from.node];
    branch.to.node = numbers[branch.to.node];
  }
}

void join_chains(Graph& graph) {
  Groups heirs(graph.nodes.size());
  rebuild(graph, std::vector<char>(graph.branches.size()), heirs);
}

}  // namespace dtunet::vessel::tracing
