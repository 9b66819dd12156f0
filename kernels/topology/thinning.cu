// Parallel thinning. A step marks the deletable voxels on one side of the mask, then deletes each
// marked voxel that stays simple whichever of the marked voxels before it in memory go. Deleting
// those one by one in memory order would delete only simple voxels, so deleting them at once keeps
// the topology. The rule reads only a voxel's surroundings, never its coordinates.

#include <utility>

#include "kernels/device/atomic.cuh"
#include "kernels/device/for_each.cuh"
#include "kernels/topology/bits.cuh"
#include "kernels/topology/border.hpp"
#include "kernels/topology/neighbours.cuh"
#include "kernels/topology/spurs.hpp"
#include "kernels/topology/thinning.hpp"

namespace dtunet::kernels {
namespace {

constexpr Neighbours kEarlier = kCentre - 1;

// Asking whether anything changed makes the host wait for the GPU, so rounds run in batches. A
// round too many changes nothing. After spurs are cut one round tidies up, and a second confirms
// it.
constexpr int32_t kRoundsInBatch = 4;
constexpr int32_t kRoundsToTidy = 2;

struct DeleteMarked {
  const uint64_t* words;
  const uint64_t* marks;
  const int64_t* bytes;
  uint8_t* remaining;
  int32_t* last_change;
  int32_t round;
  BitLayout layout;

  DTUNET_HD void operator()(int64_t i) const {
    const int64_t byte = bytes[i];
    const uint32_t voxels = reinterpret_cast<const uint8_t*>(words)[byte];
    uint32_t deleted = 0;
    for (uint32_t left = reinterpret_cast<const uint8_t*>(marks)[byte]; left != 0;
         left &= left - 1) {
      const int bit = lowest_bit(left);
      const Neighbours around = neighbours_at(words, layout, 8 * byte + bit);
      const Neighbours leaving = neighbours_at(marks, layout, 8 * byte + bit) & around & kEarlier;
      if (stays_simple(around, leaving)) deleted |= 1U << bit;
    }
    remaining[byte] = voxels & ~deleted;
    // Reading first keeps the cache line shared between cores.
    if (deleted != 0 && load_atomically(*last_change) != round)
      store_atomically(*last_change, round);
  }
};

/// Peels all six sides `rounds` times, and says whether the last round still deleted a voxel.
bool peel(BitMask& voxels, const Tensor& bytes, int32_t rounds) {
  const BitMask marks = voxels.blank();
  BitMask remaining = voxels.blank();
  const Tensor last_change = Tensor::zeros({1}, DType::i32, voxels.device());
  for (int32_t round = 1; round <= rounds; ++round) {
    for (const int side : kSides) {
      mark_border(voxels, bytes, side, marks);
      for_each({"delete_marked", bytes.bytes()}, voxels.device(), {bytes.count()},
               DeleteMarked{voxels.words(), marks.words(), bytes.data<int64_t>(), remaining.bytes(),
                            last_change.data<int32_t>(), round, voxels.layout});
      std::swap(voxels, remaining);
    }
  }
  return last_change.to_vector<int32_t>()[0] == rounds;
}

}  // namespace

Tensor thin(const Tensor& mask) {
  const BitMask whole = BitMask::pack(mask);
  BitMask voxels = whole.clone();
  Tensor bytes = occupied_bytes(voxels);
  while (peel(voxels, bytes, kRoundsInBatch)) bytes = occupied_bytes(voxels);
  voxels = without_spurs(voxels, bytes, whole);
  for (bool changing = true; changing;) changing = peel(voxels, bytes, kRoundsToTidy);
  return voxels.unpack();
}

}  // namespace dtunet::kernels
