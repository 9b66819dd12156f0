#include "io/centerlines/facts.hpp"

#include <algorithm>

#include "io/centerlines/lengths.hpp"
#include "io/centerlines/network.hpp"

namespace dtunet::io {

std::array<Point, 2> box_around(const std::vector<Point>& points) {
  std::array<Point, 2> box{points.front(), points.front()};
  for (const Point& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      box[0][axis] = std::min(box[0][axis], point[axis]);
      box[1][axis] = std::max(box[1][axis], point[axis]);
    }
  }
  return box;
}

LineFacts::LineFacts(const std::vector<Polyline>& lines) {
  Network network = Welded(lines).network;
  points = network.points.size();
  length_mm = length_along(network.lines());
  components = network.components();
  loops = network.loops();
  if (points > 0) box = box_around(network.points);
  std::erase(network.radii, 0);
  if (network.radii.empty()) return;
  const auto [least, greatest] = std::ranges::minmax(network.radii);
  radius_range_mm = {least, greatest};
}

}  // namespace dtunet::io
