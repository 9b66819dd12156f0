#pragma once

#include "kernels/topology/bit_mask.hpp"
#include "kernels/topology/bits.cuh"

namespace dtunet::vessel {

/// A u8 mask of either device, for host code that looks at single voxels. It is packed where it
/// lies, so a GPU sends one bit a voxel.
class HostMask {
 public:
  explicit HostMask(const Tensor& mask) : bits_(kernels::BitMask::pack(mask)) {
    bits_.storage = bits_.storage.to(Device::cpu());
    words_ = bits_.words();
  }

  const kernels::BitLayout& layout() const { return bits_.layout; }

  /// For a position in the volume or in the empty frame around it.
  bool is_set(int64_t position) const {
    return (words_[position >> 6] >> (position & 63) & 1) != 0;
  }

  /// False outside the volume.
  bool has(int64_t z, int64_t y, int64_t x) const {
    return layout().extent.contains(z, y, x) && is_set(layout().position(z, y, x));
  }

  /// Calls `visit(z, y, x)` for each voxel that is set, in the order of memory.
  template <class Visit>
  void for_each_voxel(Visit visit) const {
    for (int64_t word = 0, count = layout().words(); word < count; ++word) {
      if (words_[word] == 0) continue;
      const auto [z, y, x] = layout().coordinates(64 * word);
      for (uint64_t left = words_[word]; left != 0; left &= left - 1)
        visit(z, y, x + kernels::lowest_bit(left));
    }
  }

 private:
  kernels::BitMask bits_;
  const uint64_t* words_ = nullptr;
};

}  // namespace dtunet::vessel
