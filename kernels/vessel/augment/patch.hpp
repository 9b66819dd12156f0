#pragma once

#include "kernels/vessel/augment/affine_transform.hpp"
#include "kernels/vessel/augment/deformation.hpp"
#include "kernels/vessel/augment/labelled_volume.hpp"
#include "kernels/volume/windows.hpp"

namespace dtunet::kernels {

/// A training patch is a window of a volume that was deformed, then rotated and scaled.
struct Patch {
  Window window;
  Deformation deformation;
  AffineTransform turn{};

  /// The voxels of the volume that decide the patch and a frame of `margin` around it.
  Box source_box(int64_t margin) const;
};

/// Fills the image and two u8 masks, each [1, d, h, w, 1], from a part that holds the patch's
/// source box. Beyond the volume all three are zero.
void cut_patch(const LabelledPart& part, const Patch& patch, const Tensor& image,
               const Tensor& lumen, const Tensor& region);

}  // namespace dtunet::kernels
