#pragma once

#include "io/png.hpp"
#include "vessel/geometry/points.hpp"

namespace dtunet::vessel {

/// The axes of the world that run across and down a picture, both from their high end.
struct View {
  int across;
  int down;
};

/// From below, from the front and from the left. As in radiology, the patient's right is on the
/// left of the first two.
constexpr std::array<View, 3> kViews{{{0, 1}, {0, 2}, {1, 2}}};

/// A box along the world's axes, cut into cubic pixels, so that all views have one scale.
struct Frame {
  /// Leaves a margin around the `subject`, whose points are `dot_mm` wide.
  Frame(const Points& subject, double dot_mm, int longest_side_pixels);

  io::Point high{};  // the right, anterior and superior end
  double pixels_per_mm = 0;
  std::array<int, 3> pixels{};  // along each axis of the world
};

/// The three views of points, side by side on black.
class Projections {
 public:
  /// Frames the `subject`. A dot is `dot_mm` wide, so that neighbouring voxels of that size join.
  Projections(const Points& subject, double dot_mm);

  /// Over what is there.
  void draw(const Points& points, io::Colour colour);

  const io::Picture& picture() const { return picture_; }

 private:
  Frame frame_;
  int dot_;
  io::Picture picture_;
};

}  // namespace dtunet::vessel
