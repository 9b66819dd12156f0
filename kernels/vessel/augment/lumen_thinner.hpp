#pragma once

#include <vector>

#include "kernels/vessel/augment/centerline_canvas.hpp"

namespace dtunet::kernels {

/// Replaces lines on a canvas by the skeletons of their patches' lumens, frames included.
class LumenThinner {
 public:
  explicit LumenThinner(const CenterlineCanvas& canvas);

  /// Call it once the patch's line is drawn: that joins the lumen, and so holds together the
  /// narrow vessels that interpolation tears.
  void add(int64_t index, const LabelledPart& part, const Patch& patch);

  /// Thins all that were added in one go, and returns their number. The host waits for the device,
  /// as in `thin`.
  int64_t finish();

 private:
  Tensor canvas_;
  int64_t margin_;
  Tensor stack_;  // the lumens along D, each followed by a blank slice
  std::vector<int64_t> indices_;
};

}  // namespace dtunet::kernels
