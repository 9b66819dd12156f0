#pragma once

#include "kernels/skeleton/simple.hpp"
#include "tests/kernels/topology/masks.hpp"

namespace dtunet::test {

struct PlainSkeleton {
  Mask skeleton;
  std::vector<float> gradient;  ///< of the skeleton's sum
};

/// The Boolean or Euler skeleton as defined, voxel by voxel. It shares no code with the kernels.
PlainSkeleton plain_simple_skeleton(Mask mask, kernels::SimpleTest test, int iterations);

}  // namespace dtunet::test
