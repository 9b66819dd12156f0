#pragma once

#include "vessel/geometry/host_mask.hpp"
#include "vessel/geometry/points.hpp"
#include "vessel/geometry/vectors.hpp"

namespace dtunet::vessel::tracing {

struct Reach {
  double mm = 0;
  bool at_border = false;  // the volume ended before the lumen did
};

/// The lumen in a plane. All zero around a point outside it.
struct Section {
  Point shift{};         // from the point asked for to the centroid
  double radius_mm = 0;  // of the circle with the same area
  double narrowest_mm = 0;
  double widest_mm = 0;
  bool clipped = false;  // by the volume's border
};

struct Voxel {
  Point centre{};
  bool is_lumen = false;
};

/// Measures a lumen with rays. A voxel is a solid box, so areas need no correction for thin
/// vessels.
class Probe {
 public:
  /// `grid` has its first voxel at the origin.
  Probe(const Tensor& lumen, const io::Grid& grid);

  double voxel_mm() const { return voxel_mm_; }

  bool contains(const Point& point) const;
  /// How far the lumen goes on in a direction of length 1.
  Reach reach(const Point& from, const Point& direction) const;
  /// `turn` rotates the fan of rays, in radians.
  Section section(const Point& point, const Point& normal, double turn = 0) const;
  /// About that of the largest ball around the point that fits. It needs no direction.
  double ball_radius(const Point& centre) const;
  /// From a few points along a path.
  double mean_ball_radius(const Points& path) const;
  /// Whether a straight line stays in the lumen.
  bool sees(const Point& from, const Point& to) const;
  /// The volume's voxels in a box that holds the ball.
  std::vector<Voxel> voxels_around(const Point& centre, double radius_mm) const;

 private:
  using Index = std::array<int64_t, 3>;

  static Index rounded(const Point& indices);
  bool in_volume(const Index& at) const;
  bool is_lumen(const Index& at) const;

  HostMask lumen_;
  io::Grid grid_;
  io::Affine to_voxels_;
  double voxel_mm_;
};

}  // namespace dtunet::vessel::tracing
