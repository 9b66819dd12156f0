#include <bit>
#include <cstring>

#include "kernels/for_each.cuh"
#include "kernels/topology/bit_mask.hpp"
#include "kernels/topology/bits.cuh"

namespace dtunet::kernels {
namespace {

static_assert(std::endian::native == std::endian::little, "bytes and words must share bit order");

/// Unlike `Tensor::zeros`, it is replayed by a recording.
struct Clear {
  uint64_t* words;

  DTUNET_HD void operator()(int64_t i) const { words[i] = 0; }
};

/// Eight voxels of a row become one byte.
struct Pack {
  const uint8_t* mask;
  uint8_t* bits;
  BitLayout layout;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t group) const {
    const uint8_t* from = mask + layout.extent.offset(z, y, 8 * group);
    const int64_t left = layout.extent.w - 8 * group;
    uint64_t voxels = 0;
    if (left >= 8) {
      std::memcpy(&voxels, from, 8);
    } else {
      for (int i = 0; i < left; ++i) voxels |= uint64_t{from[i]} << 8 * i;
    }
    if (voxels == 0) return;
    // The product holds bit 8 i at bit 56 + i.
    bits[layout.position(z, y, 0) / 8 + group] = flag_bytes(voxels) * 0x0102040810204080 >> 56;
  }
};

struct Unpack {
  const uint8_t* bits;
  uint8_t* mask;
  BitLayout layout;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t group) const {
    const uint64_t byte = bits[layout.position(z, y, 0) / 8 + group];
    const uint64_t voxels = flag_bytes(byte * kEachByte & 0x8040201008040201);
    uint8_t* to = mask + layout.extent.offset(z, y, 8 * group);
    const int64_t left = layout.extent.w - 8 * group;
    if (left >= 8) {
      std::memcpy(to, &voxels, 8);
    } else {
      for (int i = 0; i < left; ++i) to[i] = voxels >> 8 * i;
    }
  }
};

}  // namespace

BitMask BitMask::pack(const Tensor& mask) {
  const BitLayout layout = BitLayout::of(mask);
  const Extent size = layout.extent;
  BitMask packed{layout, Tensor::empty({layout.words()}, DType::i64, mask.device())};
  for_each({"clear_bits", packed.storage.bytes()}, mask.device(), {layout.words()},
           Clear{packed.words()});
  for_each({"pack_mask", mask.bytes()}, mask.device(),
           {size.d, size.h, ceil_div(size.w, int64_t{8})},
           Pack{mask.data<uint8_t>(), packed.bytes(), layout});
  return packed;
}

Tensor BitMask::unpack() const {
  const Extent size = layout.extent;
  Tensor mask = Tensor::empty(size.shape(), DType::u8, device());
  for_each({"unpack_mask", mask.bytes()}, device(), {size.d, size.h, ceil_div(size.w, int64_t{8})},
           Unpack{bytes(), mask.data<uint8_t>(), layout});
  return mask;
}

}  // namespace dtunet::kernels
