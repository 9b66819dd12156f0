// A subfield is the voxels of one parity in z, y and x. No two of them are neighbours, so all can
// be tested and deleted at once, in place. A thread owns 32 voxels of a row.

#include <algorithm>
#include <utility>

#include "kernels/device/atomic.cuh"
#include "kernels/device/for_each.cuh"
#include "kernels/skeleton/simple_subfields.hpp"
#include "kernels/topology/simple_point.cuh"

namespace dtunet::kernels {
namespace {

/// 32 voxels along x, the first in the lowest bit.
using Strip = uint32_t;
constexpr int64_t kStrip = 32;
constexpr Strip kEvenVoxels = 0x5555'5555;

/// The nine rows through and around a strip, each one voxel longer at either end.
struct Surroundings {
  uint64_t rows[9];

  /// For each voxel of the strip, its neighbour with this bit of Neighbours.
  DTUNET_HD Strip neighbour(int bit) const { return rows[bit / 3] >> bit % 3; }

  DTUNET_HD Neighbours of(int voxel) const {
    Neighbours found = 0;
    DTUNET_UNROLL
    for (int i = 0; i < 9; ++i) found |= static_cast<Neighbours>(rows[i] >> voxel & 7) << 3 * i;
    return found & ~kCentre;
  }

  DTUNET_HD Strip with_two_neighbours() const {
    Strip one = 0;
    Strip two = 0;
    DTUNET_UNROLL
    for (int i = 0; i < 9; ++i) {
      const Strip left = neighbour(3 * i);
      const Strip middle = i == 4 ? 0 : neighbour(3 * i + 1);
      const Strip right = neighbour(3 * i + 2);
      const Strip any = left | middle | right;
      two |= (one & any) | (left & right) | (middle & (left | right));
      one |= any;
    }
    return two;
  }

  DTUNET_HD Strip with_an_open_face() const {
    return ~(neighbour(4) & neighbour(10) & neighbour(12) & neighbour(14) & neighbour(16) &
             neighbour(22));
  }
};

/// The bits of samples that are stacked along z.
struct Stack {
  Strip* strips;
  BitLayout layout;
  int64_t depth;  // of one sample

  DTUNET_HD int64_t index(int64_t n, int64_t z, int64_t y, int64_t strip) const {
    return (layout.position(n * depth + z, y, 0) >> 5) + strip;
  }

  DTUNET_HD Surroundings around(int64_t index, int64_t z) const {
    Surroundings found{};
    DTUNET_UNROLL
    for (int i = 0; i < 9; ++i) {
      if ((i < 3 && z == 0) || (i >= 6 && z == depth - 1)) continue;  // another sample's
      Strip* at =
          strips + index + (i / 3 - 1) * (layout.slice >> 5) + (i % 3 - 1) * (layout.row >> 5);
      // Other threads write the strip's own row, though never the bits that matter here.
      const uint64_t before = i == 4 ? load_atomically(at[-1]) : at[-1];
      const uint64_t after = i == 4 ? load_atomically(at[1]) : at[1];
      found.rows[i] = before >> 31 | uint64_t{at[0]} << 1 | after << 33;
    }
    return found;
  }
};

/// Marks the foreground that is no end point and, for a gradient, such background too.
struct MarkVisits {
  Stack voxels;
  const Strip* at_first;  // null without a gradient
  Strip* to_visit;

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t strip) const {
    const int64_t index = voxels.index(n, z, y, strip);
    Strip marks = voxels.strips[index];
    if (at_first != nullptr) {
      const int64_t left = voxels.layout.extent.w - kStrip * strip;
      marks |= ~at_first[index] & (left < kStrip ? (1U << left) - 1 : ~0U);
    }
    to_visit[index] = marks == 0 ? 0 : marks & voxels.around(index, z).with_two_neighbours();
  }
};

struct Visit {
  SimpleTest test;
  Stack voxels;
  const Strip* to_visit;
  uint8_t* halvings;
  int32_t* changed;
  int first_z;
  int first_y;
  int first_x;

  DTUNET_HD void operator()(int64_t n, int64_t half_z, int64_t half_y, int64_t strip) const {
    const int64_t z = first_z + 2 * half_z;
    const int64_t y = first_y + 2 * half_y;
    const int64_t index = voxels.index(n, z, y, strip);
    const Strip visited = to_visit[index] & kEvenVoxels << first_x;
    if (visited == 0) return;

    const Strip foreground = voxels.strips[index];
    // As published, Euler's test clears the voxel and compares, which all background passes.
    const Strip untested = test == SimpleTest::euler ? visited & ~foreground : 0;
    const Strip passed = untested | passing(visited & ~untested, voxels.around(index, z));
    if ((passed & foreground) != 0) {
      store_atomically(voxels.strips[index], foreground & ~passed);
      // Reading first keeps the cache line shared between cores.
      if (changed != nullptr && load_atomically(*changed) == 0) store_atomically(*changed, 1);
    }
    if (halvings == nullptr) return;
    uint8_t* counts =
        halvings + voxels.layout.extent.offset(n * voxels.depth + z, y, kStrip * strip);
    for (Strip left = passed; left != 0; left &= left - 1) {
      const int voxel = lowest_bit(left);
      const Strip more = 1 + (foreground >> voxel & 1) * kHalvedToNothing;
      counts[voxel] = std::min(counts[voxel] + more, Strip{kHalvedToNothing});
    }
  }

  /// The two halves of `is_simple` run in turn. The first has no branch, and the second then takes
  /// only what is left: a CPU mispredicts less, and fewer of a GPU's lanes idle.
  DTUNET_HD Strip passing(Strip candidates, const Surroundings& around) const {
    Strip passed = 0;
    for (Strip left = candidates & around.with_an_open_face(); left != 0; left &= left - 1) {
      const int voxel = lowest_bit(left);
      passed |= Strip{euler_change(around.of(voxel)) == 0} << voxel;
    }
    if (test == SimpleTest::euler) return passed;
    for (Strip left = passed; left != 0; left &= left - 1) {
      const int voxel = lowest_bit(left);
      passed ^= Strip{!hold_together(around.of(voxel))} << voxel;
    }
    return passed;
  }
};

Strip* strips_of(const Tensor& words) { return static_cast<Strip*>(words.raw()); }

BitMask stacked(const Tensor& mask) {
  return BitMask::pack(mask.reshape({mask.size(0) * mask.size(1), mask.size(2), mask.size(3)}));
}

}  // namespace

Subfields::Subfields(const Tensor& mask, SimpleTest test, Tensor halvings)
    : shape_(mask.shape()),
      test_(test),
      halvings_(std::move(halvings)),
      voxels_(stacked(mask)),
      at_first_(halvings_.defined() ? stacked(mask).storage : Tensor()),
      to_visit_(Tensor::empty(voxels_.storage.shape(), DType::i64, mask.device())) {}

void Subfields::iterate(const Tensor& changed) {
  const Stack stack{strips_of(voxels_.storage), voxels_.layout, shape_[1]};
  const int64_t strips = ceil_div(shape_[3], kStrip);
  const int64_t bytes = voxels_.storage.bytes();
  for_each({"mark_visits", 2 * bytes}, voxels_.device(), {shape_[0], shape_[1], shape_[2], strips},
           MarkVisits{stack, strips_of(at_first_), strips_of(to_visit_)});

  // Odd coordinates go first, as they are the even ones of the published code's padded grid.
  for (const int x : {1, 0}) {
    for (const int y : {1, 0}) {
      for (const int z : {1, 0}) {
        for_each({"visit_subfield", bytes}, voxels_.device(),
                 {shape_[0], (shape_[1] + 1 - z) / 2, (shape_[2] + 1 - y) / 2, strips},
                 Visit{test_, stack, strips_of(to_visit_), halvings_.data<uint8_t>(),
                       changed.data<int32_t>(), z, y, x});
      }
    }
  }
}

}  // namespace dtunet::kernels
