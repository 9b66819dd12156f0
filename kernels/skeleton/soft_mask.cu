// On a mask the minimum is AND and the maximum is OR, so a word does 64 voxels at once.

#include <cstring>

#include "kernels/device/atomic.cuh"
#include "kernels/device/extent.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/skeleton/soft.hpp"
#include "kernels/topology/bits.cuh"
#include "tensor/error.hpp"

namespace dtunet::kernels {
namespace {

/// Masks as rows of whole words, with zeros past a row's end. Unlike a BitMask they have no frame,
/// since the outside must count as set for erosion and as clear for dilation.
struct Words {
  int64_t samples;
  Extent size;    ///< in words
  int64_t width;  ///< in voxels
  Device device;

  static Words of(const Tensor& mask) {
    const Extent voxels = Extent::of(mask);
    return {mask.rank() == 5 ? mask.size(0) : 1,
            {voxels.d, voxels.h, ceil_div(voxels.w, int64_t{64})},
            voxels.w,
            mask.device()};
  }
  int64_t rows() const { return samples * size.d * size.h; }
  Tensor empty() const { return Tensor::empty({rows(), size.w}, DType::i64, device); }
};

uint64_t* words_of(const Tensor& bits) { return static_cast<uint64_t*>(bits.raw()); }
uint8_t* bytes_of(const Tensor& bits) { return static_cast<uint8_t*>(bits.raw()); }

struct Pack {
  const uint8_t* mask;
  uint8_t* bits;
  Words words;

  DTUNET_HD void operator()(int64_t row, int64_t group) const {
    bits[row * words.size.w * 8 + group] =
        pack_voxels(mask + row * words.width + 8 * group, words.width - 8 * group);
  }
};

struct Unpack {
  const uint8_t* bits;
  uint8_t* mask;
  Words words;

  DTUNET_HD void operator()(int64_t row, int64_t group) const {
    unpack_voxels(bits[row * words.size.w * 8 + group], mask + row * words.width + 8 * group,
                  words.width - 8 * group);
  }
};

/// The arms of the cross, back and on along x, y and z.
constexpr int kArms = 6;
constexpr int kNoArm = -1;

/// The word at `at`, eroded by the cross less one arm.
DTUNET_HD uint64_t eroded(const uint64_t* at, const Words& words, int64_t z, int64_t y, int64_t x,
                          int missing_arm) {
  constexpr uint64_t kAll = ~uint64_t{0};
  if (*at == 0) return 0;
  const Extent size = words.size;
  const uint64_t after = x + 1 < size.w ? at[1] << 63 : uint64_t{1} << (words.width - 1) % 64;
  const uint64_t arms[kArms] = {*at << 1 | (x > 0 ? at[-1] >> 63 : 1),
                                *at >> 1 | after,
                                y > 0 ? at[-size.w] : kAll,
                                y + 1 < size.h ? at[size.w] : kAll,
                                z > 0 ? at[-size.h * size.w] : kAll,
                                z + 1 < size.d ? at[size.h * size.w] : kAll};
  uint64_t kept = *at;
  DTUNET_UNROLL
  for (int arm = 0; arm < kArms; ++arm) kept &= arm == missing_arm ? kAll : arms[arm];
  return kept;
}

DTUNET_HD uint64_t dilated(const uint64_t* at, Extent size, int64_t z, int64_t y, int64_t x) {
  uint64_t grown = 0;
  DTUNET_UNROLL
  for (int row = 0; row < 9; ++row) {
    const int dz = row / 3 - 1;
    const int dy = row % 3 - 1;
    if (!size.contains(z + dz, y + dy, x)) continue;
    const uint64_t* beside = at + size.offset(dz, dy, 0);
    grown |= *beside | *beside << 1 | *beside >> 1 | (x > 0 ? beside[-1] >> 63 : 0) |
             (x + 1 < size.w ? beside[1] << 63 : 0);
  }
  return grown;
}

/// Adds the previous level's ridge to the skeleton, or with no such level clears the skeleton.
struct OpenAndErodeBits {
  const uint64_t* previous;
  const uint64_t* level;
  uint64_t* next;
  uint64_t* skeleton;
  Words words;

  DTUNET_HD void operator()(int64_t sample, int64_t z, int64_t y, int64_t x) const {
    const int64_t at = words.size.offset(sample, z, y, x);
    const uint64_t inner = eroded(level + at, words, z, y, x, kNoArm);
    if (previous == nullptr) {
      skeleton[at] = 0;
    } else if (previous[at] != 0) {
      skeleton[at] |= previous[at] & ~dilated(level + at, words.size, z, y, x);
    }
    next[at] = inner;
  }
};

/// Erodes as if a patch's face hid what lies along one arm, wherever that face may be.
struct ErodeBesideFace {
  const uint64_t* level;
  uint64_t* next;
  int32_t* changed;
  Words words;
  int missing_arm;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const int64_t at = words.size.offset(z, y, x);
    next[at] = eroded(level + at, words, z, y, x, missing_arm);
    if (next[at] != level[at]) raise_atomically(*changed, 1);
  }
};

Tensor pack(const Tensor& mask, const Words& words) {
  Tensor bits = words.empty();
  for_each({"soft_skeleton_pack", mask.bytes() + bits.bytes()}, words.device,
           {words.rows(), 8 * words.size.w}, Pack{mask.data<uint8_t>(), bytes_of(bits), words});
  return bits;
}

/// How many erosions change the mask.
int count_erosions(Tensor level, const Words& words, int missing_arm) {
  for (int erosions = 0;; ++erosions) {
    const Tensor next = words.empty();
    const Tensor changed = Tensor::zeros({1}, DType::i32, words.device);
    for_each({"erode_beside_face", 2 * next.bytes()}, words.device,
             {words.size.d, words.size.h, words.size.w},
             ErodeBesideFace{words_of(level), words_of(next), changed.data<int32_t>(), words,
                             missing_arm});
    if (changed.to_vector<int32_t>()[0] == 0) return erosions;
    level = next;
  }
}

}  // namespace

Tensor soft_skeleton_of_mask(const Tensor& mask, int iterations) {
  expect_soft_skeleton_input(mask, iterations);
  const Words words = Words::of(mask);
  const Tensor skeleton = words.empty();
  Tensor previous;
  Tensor level = pack(mask, words);
  for (int k = 0; k <= iterations + 1; ++k) {
    Tensor next = words.empty();
    for_each({"soft_skeleton_bits", 5 * next.bytes()}, words.device,
             {words.samples, words.size.d, words.size.h, words.size.w},
             OpenAndErodeBits{words_of(previous), words_of(level), words_of(next),
                              words_of(skeleton), words});
    previous = std::exchange(level, std::move(next));
  }
  Tensor result = Tensor::empty(mask.shape(), DType::u8, words.device);
  for_each({"soft_skeleton_unpack", result.bytes() + skeleton.bytes()}, words.device,
           {words.rows(), ceil_div(words.width, int64_t{8})},
           Unpack{bytes_of(skeleton), result.data<uint8_t>(), words});
  return result;
}

int soft_iterations_for(const Tensor& mask) {
  if (mask.rank() != 3) fail("labels need the shape [D, H, W], not {}", to_string(mask.shape()));
  const Words words = Words::of(mask);
  const Tensor bits = pack(mask, words);
  int erosions = 1;
  for (int arm = 0; arm < kArms; ++arm) {
    erosions = std::max(erosions, count_erosions(bits, words, arm));
  }
  return erosions - 1;  // the skeleton erodes once more than it iterates
}

}  // namespace dtunet::kernels
