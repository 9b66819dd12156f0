#pragma once

#include "kernels/vessel/augment/uploader.hpp"
#include "kernels/vessel/phantom/scene.hpp"

namespace dtunet::kernels {

/// Turns scenes into voxels on a device, without waiting for it.
class Painter {
 public:
  /// The host may be `depth` scenes ahead of the device.
  Painter(Device device, int64_t depth);

  /// u8, each with as many voxels as the scene. The cavity may be absent.
  struct Labels {
    Tensor lumen;
    Tensor centerline;
    Tensor cavity{};
  };

  /// Returns the f32 image [D, H, W], and overwrites the labels.
  Tensor operator()(const Scene& scene, const Labels& labels);

 private:
  Tensor table_;
  Uploader upload_;
};

}  // namespace dtunet::kernels
