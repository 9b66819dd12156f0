#pragma once

#include <vector>

#include "tensor/tensor.hpp"

namespace dtunet::train {

/// A u8 mask on the CPU as its runs of foreground, so that those of all cases fit in memory.
class PackedMask {
 public:
  explicit PackedMask(const Tensor& mask);

  Tensor unpacked() const;

 private:
  Shape shape_;
  std::vector<std::pair<int64_t, int64_t>> runs_;  // the first voxel, and how many
};

}  // namespace dtunet::train
