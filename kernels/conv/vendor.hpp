#pragma once

#include "kernels/conv/convolution.hpp"

namespace dtunet::kernels {

/// The library that ours are measured against, whether or not this build has it.
constexpr Engine vendor_engine(Device device) {
  return device.is_cuda() ? Engine::cudnn : Engine::onednn;
}

}  // namespace dtunet::kernels
