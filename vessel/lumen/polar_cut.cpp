#include "vessel/lumen/polar_cut.hpp"

#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>

namespace dtunet::vessel::lumen {
namespace {

using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property,
                                                 boost::no_property, boost::no_property, uint32_t>;
using Edge = Graph::edge_descriptor;
using Link = std::pair<uint32_t, uint32_t>;

constexpr uint32_t kSource = kRays * kCutRings;
constexpr uint32_t kSink = kSource + 1;
constexpr uint32_t kNodes = kSink + 1;
constexpr int kUncuttable = 1 << 24;

uint32_t node_at(int ray, int ring) { return ray % kRays * kCutRings + ring; }

/// Every section has the same nodes and edges, and only the capacities differ.
struct Network {
  Network() {
    std::vector<Link> links;
    const auto join = [&](uint32_t a, uint32_t b) { links.insert(links.end(), {{a, b}, {b, a}}); };
    for (int ray = 0; ray < kRays; ++ray) {
      for (int ring = 0; ring < kCutRings; ++ring) {
        const uint32_t node = node_at(ray, ring);
        join(node, kSource);
        join(node, kSink);
        join(node, node_at(ray + 1, ring));
        if (ring > 0) join(node, node - 1);
      }
    }
    std::ranges::sort(links);
    graph = Graph(boost::edges_are_sorted, links.begin(), links.end(), kNodes);
    const auto edge = [&](uint32_t from, uint32_t to) {
      return Edge(from, std::ranges::lower_bound(links, Link(from, to)) - links.begin());
    };
    for (const auto& [from, to] : links) reverse.push_back(edge(to, from));
    for (int ray = 0; ray < kRays; ++ray) {
      for (int ring = 0; ring < kCutRings; ++ring) {
        const uint32_t node = node_at(ray, ring);
        edges[node] = {edge(kSource, node).idx, edge(node, kSink).idx,
                       edge(node, node_at(ray + 1, ring)).idx,
                       ring > 0 ? edge(node, node - 1).idx : 0};
      }
    }
  }

  struct EdgesOfNode {
    uint32_t from_source;
    uint32_t to_sink;
    uint32_t sideways;
    uint32_t inwards;
  };

  Graph graph;
  std::vector<Edge> reverse;
  std::array<EdgesOfNode, kSource> edges{};
};

/// Whole numbers keep the flow exact.
int capacity_of(double cost) { return static_cast<int>(256 * std::max(cost, 0.0)); }

int cost_of_parting(double a, double b) {
  constexpr double kCostWhereFlat = 0.25;
  constexpr double kClearStep = 0.2;
  const double step = (a - b) / kClearStep;
  return capacity_of(kCostWhereFlat / (1 + step * step));
}

std::vector<int> capacities(const Network& network, const Polar& evidence,
                            const Polar& brightness) {
  std::vector<int> capacity(network.reverse.size());
  const auto back = [&](uint32_t edge) -> int& { return capacity[network.reverse[edge].idx]; };
  for (int ray = 0; ray < kRays; ++ray) {
    for (int ring = 0; ring < kCutRings; ++ring) {
      const Network::EdgesOfNode& edges = network.edges[node_at(ray, ring)];
      const double here = brightness[ray][ring];
      capacity[edges.from_source] = ring == 0 ? kUncuttable : capacity_of(evidence[ray][ring]);
      capacity[edges.to_sink] = capacity_of(-evidence[ray][ring]);
      capacity[edges.sideways] = back(edges.sideways) =
          cost_of_parting(here, brightness[(ray + 1) % kRays][ring]);
      if (ring == 0) continue;
      capacity[edges.inwards] = kUncuttable;
      back(edges.inwards) = cost_of_parting(here, brightness[ray][ring - 1]);
    }
  }
  return capacity;
}

}  // namespace

std::array<int, kRays> polar_cut(const Polar& evidence, const Polar& brightness) {
  static const Network network;
  std::vector<int> capacity = capacities(network, evidence, brightness);
  std::vector<int> residual(capacity.size());
  std::array<Edge, kNodes> predecessor;
  std::array<boost::default_color_type, kNodes> side{};
  std::array<int, kNodes> distance{};
  const auto node_index = get(boost::vertex_index, network.graph);
  const auto by_node = [&](auto& values) {
    return boost::make_iterator_property_map(values.begin(), node_index);
  };
  const auto by_edge = [&](auto& values) {
    return boost::make_iterator_property_map(values.begin(), get(boost::edge_index, network.graph));
  };
  boost::boykov_kolmogorov_max_flow(network.graph, by_edge(capacity), by_edge(residual),
                                    by_edge(network.reverse), by_node(predecessor), by_node(side),
                                    by_node(distance), node_index, kSource, kSink);
  std::array<int, kRays> inside{};
  for (int ray = 0; ray < kRays; ++ray) {
    for (int ring = 0; ring < kCutRings; ++ring)
      inside[ray] += side[node_at(ray, ring)] == side[kSource];
  }
  return inside;
}

}  // namespace dtunet::vessel::lumen
