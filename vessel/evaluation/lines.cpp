#include "vessel/evaluation/lines.hpp"

#include <algorithm>
#include <cmath>

#include "io/centerlines/facts.hpp"
#include "io/centerlines/lengths.hpp"
#include "io/centerlines/network.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/paths.hpp"

namespace dtunet::vessel::evaluation {
namespace {

/// The middles of equal pieces, so that no junction counts once for each of its branches.
void add_samples(const io::Polyline& run, double step_mm, Vessels& vessels) {
  const std::vector<double>& radii = run.radii_mm;
  if (run.points.size() == 1) {
    vessels.centerline.push_back(run.points.front());
    vessels.radii_mm.push_back(std::max(0.0, radii.front()));
    return;
  }
  const double length = length_of(run.points);
  const int64_t pieces = std::max(1L, std::lround(length / step_mm));
  Walk walk(run.points);
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const Place place = walk.to((piece + 0.5) * length / pieces);
    vessels.centerline.push_back(place.in(run.points));
    const bool known = radii[place.index] > 0 && radii[place.index + 1] > 0;
    vessels.radii_mm.push_back(known ? place.in(radii) : 0);
  }
}

}  // namespace

Vessels sampled_evenly(const std::vector<io::Polyline>& lines, double step_mm) {
  constexpr double kMostPoints = 5e7;
  if (const double mm = io::length_along(lines); mm > kMostPoints * step_mm)
    fail("its lines are {:.0f} m long; check that the file is in millimetres", mm / 1000);

  const io::Network network = io::Welded(lines).network;
  Vessels vessels;
  for (const io::Polyline& run : network.lines()) add_samples(run, step_mm, vessels);
  if (std::ranges::count(vessels.radii_mm, 0) == std::ssize(vessels.radii_mm))
    vessels.radii_mm.clear();
  vessels.topology = {network.components(), network.loops()};
  return vessels;
}

io::Grid grid_around(const Points& points) {
  io::Grid grid{{1, 1, 1}, io::Affine::scaling({kFineStepMm, kFineStepMm, kFineStepMm})};
  if (points.empty()) return grid;
  const auto [low, high] = io::box_around(points);
  for (int axis = 0; axis < 3; ++axis) {
    grid.to_world.rows[axis][3] = low[axis];
    grid.size[axis] += std::lround((high[axis] - low[axis]) / kFineStepMm);
  }
  return grid;
}

}  // namespace dtunet::vessel::evaluation
