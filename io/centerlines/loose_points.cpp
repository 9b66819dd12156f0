#include "io/centerlines/loose_points.hpp"

#include <algorithm>
#include <cmath>

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/core.h>

#include "io/centerlines/lengths.hpp"
#include "io/centerlines/network.hpp"
#include "io/point_cloud.hpp"

namespace dtunet::io {
namespace {

// In units of the usual distance from a point to its nearest.
constexpr double kLongestStep = 5;
constexpr double kLongestLink = 2.5;

constexpr double kMostJumpsInOrder = 0.1;
constexpr size_t kNeighbours = 8;

struct Pair {
  double distance;
  Network::Link link;
};

/// From each point to its nearest others, which come one after another and nearest first.
std::vector<Pair> near_pairs(const std::vector<Point>& points) {
  const PointCloud cloud{points};
  const PointTree tree(3, cloud);
  std::vector<Pair> pairs;
  for (size_t point = 0; point < points.size(); ++point) {
    std::array<uint32_t, kNeighbours + 1> others{};
    std::array<double, kNeighbours + 1> squared{};
    const size_t found =
        tree.knnSearch(points[point].data(), others.size(), others.data(), squared.data());
    for (size_t i = 1; i < found; ++i) pairs.push_back({std::sqrt(squared[i]), {point, others[i]}});
  }
  return pairs;
}

double usual_distance(const std::vector<Pair>& pairs, size_t points) {
  std::vector<double> nearest(points);
  for (size_t i = 0; i < points; ++i) nearest[i] = pairs[i * (pairs.size() / points)].distance;
  std::ranges::nth_element(nearest, nearest.begin() + points / 2);
  return nearest[points / 2];
}

/// Removes the links that are jumps, and counts them.
size_t cut_jumps(Network& network, double usual) {
  return std::erase_if(network.links, [&](const Network::Link& link) {
    return distance_between(network.points[link[0]], network.points[link[1]]) >
           kLongestStep * usual;
  });
}

/// Kruskal's shortest spanning forest.
std::vector<Network::Link> shortest_links(std::vector<Pair> pairs, size_t points, double longest) {
  std::ranges::stable_sort(pairs, {}, &Pair::distance);
  boost::disjoint_sets_with_storage<> trees(points);
  std::vector<Network::Link> links;
  for (const auto& [length, link] : pairs) {
    if (length > longest || trees.find_set(link[0]) == trees.find_set(link[1])) continue;
    trees.union_set(link[0], link[1]);
    links.push_back(link);
  }
  return links;
}

}  // namespace

void add_loose_points(const Polyline& points, StoredLines& stored) {
  Network network = Welded({points}).network;
  const size_t count = network.points.size();
  if (count < 3) return stored.lines.push_back(points);

  const std::vector<Pair> pairs = near_pairs(network.points);
  const double usual = usual_distance(pairs, count);
  const size_t jumps = cut_jumps(network, usual);
  if (jumps == 0) return stored.lines.push_back(points);

  const bool in_order = jumps <= std::max(1.0, kMostJumpsInOrder * count);
  if (!in_order) network.links = shortest_links(pairs, count, kLongestLink * usual);
  std::ranges::move(network.lines(), std::back_inserter(stored.lines));
  stored.warnings.push_back(fmt::format(
      "{} of its steps are over {} times as long as its points lie apart, so {}; to link them "
      "as listed, save them as a curve or with a segment column",
      jumps, kLongestStep,
      in_order ? "the line is cut there"
               : "their order is ignored and each is linked to its neighbours"));
}

bool seems_unordered(const Polyline& line) {
  constexpr size_t kFewestToTell = 10;
  Network network = Welded({line}).network;
  const size_t count = network.points.size();
  return count >= kFewestToTell &&
         2 * cut_jumps(network, usual_distance(near_pairs(network.points), count)) > count;
}

}  // namespace dtunet::io
