#include "vessel/lumen/annotation.hpp"

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/points.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/geometry/vectors.hpp"
#include "vessel/graph/build.hpp"
#include "vessel/jobs/given_masks.hpp"
#include "vessel/lumen/series.hpp"

namespace dtunet::vessel {
namespace {

/// From each dot to its nearest, and to the nearest on its other side.
std::vector<io::Polyline> links_between(const Points& dots) {
  constexpr size_t kNeighbours = 8;
  constexpr double kLongestLink = 3;  // times the median
  const auto neighbours = nearest_several(dots, dots, kNeighbours);
  std::vector<io::Polyline> links;
  for (size_t index = 0; index < dots.size(); ++index) {
    const Point& from = dots[index];
    const std::vector<uint32_t>& others = neighbours[index];
    const size_t found = others.size();
    const auto way_to = [&](size_t rank) { return dots[others[rank]] - from; };
    size_t opposite = 2;
    while (opposite < found && dot(way_to(opposite), way_to(1)) >= 0) ++opposite;
    for (const size_t rank : {size_t{1}, opposite})
      if (rank < found) links.push_back({{from, dots[others[rank]]}});
  }
  const auto length_of = [](const io::Polyline& link) {
    return norm(link.points[1] - link.points[0]);
  };
  std::vector<double> lengths(links.size());
  std::ranges::transform(links, lengths.begin(), length_of);
  const double longest = kLongestLink * lumen::median(lengths);
  std::erase_if(links, [&](const io::Polyline& link) { return length_of(link) > longest; });
  return links;
}

}  // namespace

std::vector<io::Polyline> lines_of_mask(const Tensor& mask, const io::Grid& grid) {
  // Thinning would turn a scan into a few meaningless lines without complaint.
  if (looks_like_scan(mask)) {
    fail(
        "over a quarter of it is not zero, so it is no centerline mask; if it is the scan, give "
        "its centerlines here, or find them with dtunet extract");
  }
  constexpr int64_t kVoxelsOfADash = 3;
  const int64_t pieces = kernels::count_components(mask);
  if (pieces < 3 || kernels::count_foreground(mask) >= kVoxelsOfADash * pieces)
    return trace_centerline(mask, grid);
  const Tensor links = draw_centerlines(links_between(voxel_centres(mask, grid)), grid);
  return trace_centerline(kernels::logical_or(mask, links), grid);
}

}  // namespace dtunet::vessel
