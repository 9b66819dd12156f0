#pragma once

#include "kernels/vessel/augment/patch.hpp"

namespace dtunet::kernels {

/// Where the centerlines of a batch of patches are drawn, each with a frame around it.
class CenterlineCanvas {
 public:
  CenterlineCanvas(int64_t patches, Extent size, int64_t margin, Device device);

  int64_t margin() const { return margin_; }
  /// u8 [N, d + 2 margin, h + 2 margin, w + 2 margin, 1].
  const Tensor& framed() const { return framed_; }
  /// Fails unless a u8 mask has the patches' number, size and device.
  void expect_fit(const Tensor& mask) const;

  void clear() const;
  /// The part must hold the patch's source box for this margin.
  void draw(int64_t index, const LabelledPart& part, const Patch& patch) const;
  /// Thins what was drawn, and leaves a line that is thin already as it is.
  void drop_corners() const;
  /// Copies the lines to `centerline` and adds them to the other two masks.
  void unframe(const Tensor& centerline, const Tensor& lumen, const Tensor& region) const;

 private:
  Extent size_;
  int64_t margin_;
  Tensor framed_;
};

}  // namespace dtunet::kernels
