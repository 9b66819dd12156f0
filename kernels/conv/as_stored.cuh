#pragma once

#include "kernels/device/lanes.cuh"

namespace dtunet::kernels {

/// What would be read back after storing `values`. Moments must be of these: a norm would blow up
/// the rounding of a channel that hardly varies.
template <class L>
DTUNET_HD typename L::Values as_stored(const typename L::Values& values) {
  alignas(16) typename L::Element stored[L::kCount];
  L::store(stored, values);
  return L::load(stored);
}

}  // namespace dtunet::kernels
