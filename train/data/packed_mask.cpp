#include "train/data/packed_mask.hpp"

#include <algorithm>

namespace dtunet::train {

PackedMask::PackedMask(const Tensor& mask) : shape_(mask.shape()) {
  const std::span<uint8_t> voxels = mask.span<uint8_t>();
  for (auto end = voxels.begin(); end != voxels.end();) {
    const auto first = std::find_if(end, voxels.end(), [](uint8_t voxel) { return voxel != 0; });
    end = std::find(first, voxels.end(), 0);
    runs_.emplace_back(first - voxels.begin(), end - first);
  }
}

Tensor PackedMask::unpacked() const {
  Tensor mask = Tensor::zeros(shape_, DType::u8);
  for (const auto& [first, count] : runs_) std::fill_n(mask.data<uint8_t>() + first, count, 1);
  return mask;
}

}  // namespace dtunet::train
