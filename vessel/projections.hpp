#pragma once

#include "io/png.hpp"
#include "vessel/points.hpp"

namespace dtunet::vessel {

/// Three views of points, side by side on black and at one scale: from below, from the front and
/// from the left. As in radiology, the patient's right is on the left of the first two.
class Projections {
 public:
  /// Frames the `subject`. A dot is `dot_mm` wide, so that neighbouring voxels of that size join.
  Projections(const Points& subject, double dot_mm);

  /// Over what is there.
  void draw(const Points& points, io::Colour colour);

  const io::Picture& picture() const { return picture_; }

 private:
  io::Point high_{};  // the frame's right, anterior and superior end
  double pixels_per_mm_ = 0;
  int dot_ = 1;
  std::array<int, 3> pixels_{};  // along each axis of the world
  io::Picture picture_;
};

}  // namespace dtunet::vessel
