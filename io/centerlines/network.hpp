#pragma once

#include "io/centerlines/polyline.hpp"

namespace dtunet::io {

/// Lines as the points that they pass and the links between those.
struct Network {
  using Link = std::array<size_t, 2>;

  std::vector<Point> points{};
  std::vector<double> radii{};  // one a point, 0 where it is unknown
  std::vector<Link> links{};

  /// For each point, the indices of its links.
  std::vector<std::vector<size_t>> links_at() const;
  size_t across(size_t link, size_t from) const {
    return links[link][links[link][0] == from ? 1 : 0];
  }

  int64_t components() const;
  int64_t loops() const { return std::ssize(links) - std::ssize(points) + components(); }

  /// The runs from one end or junction to the next, the rings, and the points without a link.
  std::vector<Polyline> lines() const;
};

/// Lines whose points at the very same place have become one, with the greatest of their radii.
struct Welded {
  explicit Welded(const std::vector<Polyline>& lines);

  Network network;                         // has each link once
  std::vector<std::vector<size_t>> paths;  // each line's points
};

}  // namespace dtunet::io
