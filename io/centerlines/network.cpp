#include "io/centerlines/network.hpp"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include <boost/container_hash/hash.hpp>
#include <boost/pending/disjoint_sets.hpp>

#include "tensor/error.hpp"

namespace dtunet::io {

std::vector<std::vector<size_t>> Network::links_at() const {
  std::vector<std::vector<size_t>> at(points.size());
  for (size_t link = 0; link < links.size(); ++link) {
    for (const size_t point : links[link]) at[point].push_back(link);
  }
  return at;
}

int64_t Network::components() const {
  boost::disjoint_sets_with_storage<> sets(points.size());
  for (const auto [from, to] : links) sets.union_set(from, to);
  int64_t roots = 0;
  for (size_t point = 0; point < points.size(); ++point)
    roots += sets.find_set(point) == point ? 1 : 0;
  return roots;
}

std::vector<Polyline> Network::lines() const {
  const std::vector<std::vector<size_t>> at = links_at();
  std::vector<bool> walked(links.size());
  std::vector<Polyline> runs;
  const auto walk = [&](size_t point, size_t link) {
    Polyline& run = runs.emplace_back(Polyline{{points[point]}, {radii[point]}});
    while (!walked[link]) {
      walked[link] = true;
      point = across(link, point);
      run.points.push_back(points[point]);
      run.radii_mm.push_back(radii[point]);
      if (at[point].size() == 2) link = at[point][at[point][0] == link ? 1 : 0];
    }
  };
  for (const bool rings : {false, true}) {
    for (size_t point = 0; point < points.size(); ++point) {
      if ((at[point].size() == 2) != rings) continue;
      if (at[point].empty()) runs.push_back({{points[point]}, {radii[point]}});
      for (const size_t link : at[point]) {
        if (!walked[link]) walk(point, link);
      }
    }
  }
  return runs;
}

Welded::Welded(const std::vector<Polyline>& lines) {
  size_t most = 0;
  for (const Polyline& line : lines) most += line.points.size();
  // Growing these tables, and freeing their entries one by one, would take most of the time.
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<Point, size_t, boost::hash<Point>> indices(most, &memory);
  std::pmr::unordered_set<Network::Link, boost::hash<Network::Link>> linked(most, &memory);
  for (const auto& [points, radii] : lines) {
    if (!radii.empty() && radii.size() != points.size())
      fail("a line of {} points has {} radii; give one a point, or none", points.size(),
           radii.size());
    std::vector<size_t>& path = paths.emplace_back();
    for (size_t i = 0; i < points.size(); ++i) {
      const auto [entry, is_new] = indices.try_emplace(points[i], indices.size());
      const size_t point = entry->second;
      if (is_new) {
        network.points.push_back(points[i]);
        network.radii.push_back(0);
      }
      if (!radii.empty()) network.radii[point] = std::max(network.radii[point], radii[i]);
      if (i > 0 && point != path.back() &&
          linked.insert({std::min(point, path.back()), std::max(point, path.back())}).second) {
        network.links.push_back({path.back(), point});
      }
      path.push_back(point);
    }
  }
}

}  // namespace dtunet::io
