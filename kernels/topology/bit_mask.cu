#include <bit>

#include "kernels/device/for_each.cuh"
#include "kernels/topology/bit_mask.hpp"
#include "kernels/topology/bits.cuh"

namespace dtunet::kernels {
namespace {

static_assert(std::endian::native == std::endian::little, "bytes and words must share bit order");

/// Unlike `Tensor::zeros`, it is replayed by a capture.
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
    const uint8_t byte =
        pack_voxels(mask + layout.extent.offset(z, y, 8 * group), layout.extent.w - 8 * group);
    if (byte != 0) bits[layout.position(z, y, 0) / 8 + group] = byte;
  }
};

struct Unpack {
  const uint8_t* bits;
  uint8_t* mask;
  BitLayout layout;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t group) const {
    unpack_voxels(bits[layout.position(z, y, 0) / 8 + group],
                  mask + layout.extent.offset(z, y, 8 * group), layout.extent.w - 8 * group);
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
