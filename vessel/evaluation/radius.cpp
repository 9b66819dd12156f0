#include "vessel/evaluation/radius.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace dtunet::vessel::evaluation {

// The distance to the nearest wall is too small by however far a point is off the axis. The median
// over all the wall that is nearest to a point is not.
std::vector<double> radii_along(const Points& centerline, const Tensor& lumen,
                                const io::Grid& grid) {
  std::vector<std::vector<double>> to_own_wall(centerline.size());
  for (const auto [point, mm] : nearest(wall_points(lumen, grid), centerline))
    to_own_wall[point].push_back(mm);

  Points measured;
  std::vector<double> medians;
  for (size_t point = 0; point < centerline.size(); ++point) {
    std::vector<double>& mm = to_own_wall[point];
    if (mm.empty()) continue;
    std::ranges::sort(mm);
    measured.push_back(centerline[point]);
    medians.push_back(mm[mm.size() / 2]);
  }
  if (measured.empty()) fail("the lumen has no wall, and so no radius; check that it is a mask");

  std::vector<double> radii;
  for (const Neighbour& neighbour : nearest(centerline, measured))
    radii.push_back(medians[neighbour.index]);
  return radii;
}

}  // namespace dtunet::vessel::evaluation
