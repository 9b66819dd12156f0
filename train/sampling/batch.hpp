#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::train {

/// One process's patches for a step, each tensor [N, D, H, W, 1] on the training device.
struct Batch {
  Tensor image;  // in the type that the network computes in
  // u8, 0 or 1.
  Tensor lumen;
  Tensor centerline;
  Tensor region;  // where the labels are known; the loss counts nothing else
  Tensor map;     // f32 from 0 to 1, for the distance and heatmap targets alone
};

}  // namespace dtunet::train
