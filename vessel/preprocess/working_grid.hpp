#pragma once

#include "io/volume/grid.hpp"
#include "kernels/device/extent.hpp"
#include "models/settings.hpp"

namespace dtunet::vessel {

/// The voxels that the network sees: the part of a canonical scan that matters, at about the
/// model's spacing, with its axes in the order of the model's windows.
class WorkingGrid {
 public:
  /// `needed` is what the result may occupy. It is widened within `limits` to give the network some
  /// context.
  WorkingGrid(const io::Grid& canonical, const kernels::Box& needed, const kernels::Box& limits,
              const models::Settings& settings);

  /// The part of the scan that is worked on.
  const kernels::Box& box() const { return box_; }
  /// Its size after resampling, still in the scan's axis order.
  kernels::Extent extent() const { return extent_; }
  bool resamples() const { return extent_ != box_.extent; }
  /// Working voxels for each voxel of the scan.
  double density() const;

  /// From the scan's order of axes to the windows', or back.
  static Tensor in_other_order(const Tensor& volume);

  /// From the voxels of `box()`, and back.
  Tensor image_from(const Tensor& cropped) const;
  Tensor mask_from(const Tensor& cropped) const;
  Tensor to_cropped(const Tensor& working) const;

  /// For training. Where `mask_from` keeps every voxel that a mask touches, a label keeps those
  /// that it half fills, and a centerline stays connected and thin.
  Tensor label_from(const Tensor& cropped) const;
  Tensor centerline_from(const Tensor& cropped) const;

 private:
  kernels::Box box_;
  kernels::Extent extent_;
};

}  // namespace dtunet::vessel
