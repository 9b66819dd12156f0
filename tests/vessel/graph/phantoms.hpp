#pragma once

#include <functional>

#include "vessel/geometry/vectors.hpp"
#include "vessel/graph/build.hpp"

// Synthetic lumens, drawn in millimetres around the middle of their volume.
namespace dtunet::vessel::tracing {

using Solid = std::function<bool(const Point&)>;

inline io::Grid grid_around_origin(const Point& half_mm, const Point& spacing = {1, 1, 1},
                                   const Point& shift = {0.21, 0.37, 0.08}) {
  io::Grid grid{{}, io::Affine::scaling(spacing)};
  for (int axis = 0; axis < 3; ++axis) {
    const double half = std::ceil(half_mm[axis] / spacing[axis]);
    grid.size[axis] = 2 * std::lround(half) + 1;
    grid.to_world.rows[axis][3] = (shift[axis] - half) * spacing[axis];
  }
  return grid;
}

inline Tensor draw(const io::Grid& grid, const Solid& solid) {
  Tensor mask = Tensor::empty(grid.shape(), DType::u8);
  uint8_t* voxel = mask.data<uint8_t>();
  for (double k = 0; k < grid.size[2]; ++k) {
    for (double j = 0; j < grid.size[1]; ++j) {
      for (double i = 0; i < grid.size[0]; ++i) *voxel++ = solid(grid.to_world({i, j, k}));
    }
  }
  return mask;
}

inline Graph graph_of(const io::Grid& grid, const Solid& solid, const GraphOptions& options = {}) {
  return build_graph(draw(grid, solid), {}, {}, grid, options);
}

inline double distance_to_segment(const Point& point, const Point& a, const Point& b) {
  const double share = dot(point - a, b - a) / dot(b - a, b - a);
  return norm(point - a - std::fmin(std::fmax(share, 0), 1) * (b - a));
}

/// With round caps about `a` and `b`.
inline Solid capsule(const Point& a, const Point& b, double radius) {
  return [=](const Point& point) { return distance_to_segment(point, a, b) <= radius; };
}

inline Solid ring(double axis_radius, double radius) {
  return [=](const Point& p) {
    const double height = dot(p, {2 / 7.0, 3 / 7.0, 6 / 7.0});
    return std::hypot(std::sqrt(std::fmax(dot(p, p) - height * height, 0)) - axis_radius, height) <=
           radius;
  };
}

inline Solid operator|(const Solid& a, const Solid& b) {
  return [=](const Point& point) { return a(point) || b(point); };
}

inline Solid without(const Solid& a, const Solid& b) {
  return [=](const Point& point) { return a(point) && !b(point); };
}

}  // namespace dtunet::vessel::tracing
