#include "kernels/device/for_each.cuh"
#include "kernels/topology/bits.cuh"
#include "kernels/topology/border.hpp"
#include "kernels/topology/neighbours.cuh"
#include "kernels/volume/compact.hpp"

namespace dtunet::kernels {
namespace {

struct CountOccupied {
  const uint64_t* words;
  int32_t* counts;

  DTUNET_HD void operator()(int64_t word) const {
    counts[word] = count_bits(flag_bytes(words[word]));
  }
};

struct ListOccupied {
  const uint64_t* words;
  const int32_t* accumulated;
  int64_t* bytes;

  DTUNET_HD void operator()(int64_t word) const {
    for (uint64_t left = flag_bytes(words[word]); left != 0; left &= left - 1) {
      bytes[accumulated[word] - count_bits(left)] = 8 * word + lowest_bit(left) / 8;
    }
  }
};

struct MarkBorder {
  const uint64_t* words;
  const int64_t* bytes;
  uint8_t* marks;
  BitLayout layout;
  int64_t to_side;

  DTUNET_HD void operator()(int64_t i) const {
    const int64_t first = 8 * bytes[i];
    uint32_t marked = 0;
    for (uint32_t open = eight_from(first) & ~eight_from(first + to_side); open != 0;
         open &= open - 1) {
      const int bit = lowest_bit(open);
      const Neighbours around = neighbours_at(words, layout, first + bit);
      if (!is_end_point(around) && is_simple(around)) marked |= 1U << bit;
    }
    marks[first >> 3] = marked;
  }

  DTUNET_HD uint32_t eight_from(int64_t position) const {
    const uint8_t* at = reinterpret_cast<const uint8_t*>(words) + (position >> 3);
    return (at[0] | at[1] << 8) >> (position & 7) & 0xFF;
  }
};

}  // namespace

Tensor occupied_bytes(const BitMask& mask) {
  const int64_t words = mask.layout.words();
  const Tensor counts = Tensor::empty({words}, DType::i32, mask.device());
  for_each({"count_occupied", mask.storage.bytes()}, mask.device(), {words},
           CountOccupied{mask.words(), counts.data<int32_t>()});
  Tensor bytes = Tensor::empty({accumulate_counts(counts)}, DType::i64, mask.device());
  for_each({"list_occupied", mask.storage.bytes()}, mask.device(), {words},
           ListOccupied{mask.words(), counts.data<int32_t>(), bytes.data<int64_t>()});
  return bytes;
}

void mark_border(const BitMask& mask, const Tensor& bytes, int side, const BitMask& marks) {
  for_each({"mark_border", bytes.bytes()}, mask.device(), {bytes.count()},
           MarkBorder{mask.words(), bytes.data<int64_t>(), marks.bytes(), mask.layout,
                      offset_of_neighbour(mask.layout, side)});
}

}  // namespace dtunet::kernels
