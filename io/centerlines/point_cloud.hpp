#pragma once

#include <vector>

#include <nanoflann.hpp>

#include "io/volume/grid.hpp"

namespace dtunet::io {

/// What nanoflann asks of a set of points.
struct PointCloud {
  const std::vector<Point>& points;

  size_t kdtree_get_point_count() const { return points.size(); }
  double kdtree_get_pt(size_t index, size_t axis) const { return points[index][axis]; }
  static bool kdtree_get_bbox(auto& /*box*/) { return false; }
};

using PointTree =
    nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, PointCloud>,
                                        PointCloud, 3>;

}  // namespace dtunet::io
