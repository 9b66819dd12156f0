#include "vessel/geometry/tubes.hpp"

#include <algorithm>
#include <cmath>

#include "io/centerlines/lengths.hpp"
#include "kernels/device/extent.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/vectors.hpp"

namespace dtunet::vessel {
namespace {

using Voxel = std::array<int64_t, 3>;

Voxel voxel_at(const Point& at) {
  return {std::llround(at[0]), std::llround(at[1]), std::llround(at[2])};
}

int64_t steps_between(const Voxel& a, const Voxel& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

/// Extends a 26-connected path to `goal`, and cuts the corners that would make it thick.
void extend(std::vector<Voxel>& path, const Voxel& goal) {
  while (path.back() != goal) {
    Voxel next = path.back();
    for (int axis = 0; axis < 3; ++axis)
      next[axis] += std::clamp<int64_t>(goal[axis] - next[axis], -1, 1);
    if (path.size() > 1 && steps_between(path[path.size() - 2], next) == 1) path.pop_back();
    path.push_back(next);
  }
}

/// The voxel in which the line crosses each plane of voxel centres, along the axis that it follows
/// most nearly. So the path does not depend on how densely the line is sampled.
std::vector<Voxel> path_of(const std::vector<Point>& points, const io::Affine& to_voxels) {
  Point from = to_voxels(points.front());
  std::vector<Voxel> path{voxel_at(from)};
  for (const Point& point : points) {
    const Point to = to_voxels(point);
    const int axis =
        std::ranges::max(std::array{0, 1, 2}, {}, [&](int i) { return std::abs(to[i] - from[i]); });
    const double sign = to[axis] < from[axis] ? -1 : 1;
    const double start = sign * from[axis];
    const double end = sign * to[axis];
    for (auto plane = static_cast<int64_t>(std::floor(start)) + 1; plane <= end; ++plane)
      extend(path, voxel_at(io::point_between(from, to, (plane - start) / (end - start))));
    // A line that turns a corner may move on without crossing such a plane.
    if (steps_between(path.back(), voxel_at(to)) > 1) extend(path, voxel_at(to));
    from = to;
  }
  extend(path, voxel_at(from));
  return path;
}

struct Ball {
  Point centre;
  double radius;
};

/// The room that a ball sweeps as it moves and grows evenly into another.
class Sweep {
 public:
  Sweep(const Ball& from, const Ball& to)
      : from_(from),
        growth_(to.radius - from.radius),
        way_(to.centre - from.centre),
        curvature_(dot(way_, way_) - growth_ * growth_) {}

  /// Squared distance less squared radius is a parabola in the share of the way.
  bool holds(Point point) const {
    point = point - from_.centre;
    const double slope = dot(point, way_) + from_.radius * growth_;
    const double larger_end = growth_ > 0 ? 1 : 0;
    const double share = curvature_ > 0 ? std::clamp(slope / curvature_, 0.0, 1.0) : larger_end;
    return dot(point, point) + share * (share * curvature_ - 2 * slope) <=
           from_.radius * from_.radius;
  }

 private:
  Ball from_;
  double growth_;
  Point way_;
  double curvature_;
};

void fill(const Ball& from, const Ball& to, const io::Grid& grid, const io::Affine& to_voxels,
          uint8_t* voxels) {
  const Point a = to_voxels(from.centre);
  const Point b = to_voxels(to.centre);
  Voxel low{};
  Voxel high{};
  const Point reach = reach_of_ball(to_voxels, std::max(from.radius, to.radius));
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max(std::ceil(std::min(a[axis], b[axis]) - reach[axis]), 0.0);
    high[axis] =
        std::min(std::floor(std::max(a[axis], b[axis]) + reach[axis]), grid.size[axis] - 1.0);
  }
  const Sweep sweep(from, to);
  for (int64_t k = low[2]; k <= high[2]; ++k) {
    for (int64_t j = low[1]; j <= high[1]; ++j) {
      uint8_t* row = voxels + (k * grid.size[1] + j) * grid.size[0];
      for (int64_t i = low[0]; i <= high[0]; ++i) {
        if (row[i] == 0 && sweep.holds(grid.to_world({1.0 * i, 1.0 * j, 1.0 * k}))) row[i] = 1;
      }
    }
  }
}

std::vector<double> without_gaps(std::vector<double> radii) {
  const auto first = std::ranges::find_if(radii, [](double mm) { return mm > 0; });
  double last = first != radii.end() ? *first : 0;
  for (double& mm : radii) mm = last = mm > 0 ? mm : last;
  return radii;
}

}  // namespace

Tensor draw_centerlines(const std::vector<io::Polyline>& lines, const io::Grid& grid) {
  Tensor mask = Tensor::zeros(grid.shape(), DType::u8);
  const std::span<uint8_t> voxels = mask.span<uint8_t>();
  const kernels::Extent extent = kernels::Extent::of(mask);
  const io::Affine to_voxels = grid.to_world.inverse();
  for (const io::Polyline& line : lines) {
    if (line.points.empty()) continue;
    for (const auto [i, j, k] : path_of(line.points, to_voxels)) {
      if (extent.contains(k, j, i)) voxels[extent.offset(k, j, i)] = 1;
    }
  }
  return mask;
}

Tensor draw_tubes(const std::vector<io::Polyline>& lines, const io::Grid& grid) {
  // A long oblique step goes in pieces, whose boxes hold far fewer voxels than its own.
  constexpr double kLongestPieceMm = 5;
  Tensor mask = draw_centerlines(lines, grid);
  const io::Affine to_voxels = grid.to_world.inverse();
  for (const io::Polyline& line : lines) {
    const std::vector<double> radii = without_gaps(line.radii_mm);
    for (size_t to = 0; to < radii.size(); ++to) {
      const size_t from = to == 0 ? 0 : to - 1;
      const int pieces =
          1 + io::distance_between(line.points[from], line.points.at(to)) / kLongestPieceMm;
      const auto ball = [&](double piece) {
        return Ball{io::point_between(line.points[from], line.points[to], piece / pieces),
                    std::lerp(radii[from], radii[to], piece / pieces)};
      };
      for (int piece = 0; piece < pieces; ++piece)
        fill(ball(piece), ball(piece + 1), grid, to_voxels, mask.data<uint8_t>());
    }
  }
  return mask;
}

void expect_radii(const std::vector<io::Polyline>& lines, std::string_view way_out) {
  const auto bare =
      std::ranges::count_if(lines, [](const io::Polyline& line) { return line.radii_mm.empty(); });
  if (bare > 0)
    fail("{} of its {} lines have no radii, and make no tubes; {}", bare, lines.size(), way_out);
}

}  // namespace dtunet::vessel
