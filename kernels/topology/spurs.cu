#include "kernels/device/atomic.cuh"
#include "kernels/device/for_each.cuh"
#include "kernels/topology/bits.cuh"
#include "kernels/topology/neighbours.cuh"
#include "kernels/topology/spurs.hpp"

namespace dtunet::kernels {
namespace {

// Lengths are in tenths of a voxel: integers come out the same on every device.
constexpr int64_t kVoxel = 10;
constexpr int64_t kAcrossEdge = 14;
constexpr int64_t kAcrossCorner = 17;

/// How far roughness on a vessel's wall may reach beyond the largest ball inside the vessel.
constexpr int64_t kRoughness = 2 * kVoxel;

/// A walk along a line of a skeleton, away from an end point.
struct Walk {
  const uint64_t* skeleton;
  int64_t position;
  Neighbours ahead;
  int64_t length = 0;

  /// False at a junction and at the line's other end.
  DTUNET_HD bool has_one_way() const { return is_end_point(ahead); }

  DTUNET_HD void step(const BitLayout& layout) {
    const int bit = lowest_bit(ahead);
    length += (ahead & kFaces) != 0 ? kVoxel : (ahead & kEdges) != 0 ? kAcrossEdge : kAcrossCorner;
    position += offset_of_neighbour(layout, bit);
    ahead = neighbours_at(skeleton, layout, position) & ~(1U << opposite(bit));
  }
};

/// Each end point walks to its junction and, if that was a spur, deletes its path. Paths share no
/// voxel and junctions stay, so the topology does.
struct CutSpurs {
  const uint64_t* skeleton;
  const int64_t* bytes;
  const uint64_t* mask;
  uint64_t* kept;
  BitLayout layout;

  DTUNET_HD void operator()(int64_t i) const {
    const int64_t first = 8 * bytes[i];
    for (uint32_t left = skeleton[first >> 6] >> (first & 63) & 0xFF; left != 0; left &= left - 1) {
      const int64_t position = first + lowest_bit(left);
      const Walk tip{skeleton, position, neighbours_at(skeleton, layout, position)};
      if (!is_spur(tip)) continue;
      for (Walk walk = tip; walk.has_one_way(); walk.step(layout)) {
        clear_bits_atomically(kept[walk.position >> 6], uint64_t{1} << (walk.position & 63));
      }
    }
  }

  DTUNET_HD bool is_spur(Walk walk) const {
    if (!walk.has_one_way()) return false;
    while (walk.has_one_way()) walk.step(layout);
    return walk.ahead != 0 && ball_fits(walk.position, walk.length - kRoughness);
  }

  /// Whether all voxels within `radius` of a position are in the mask.
  DTUNET_HD bool ball_fits(int64_t position, int64_t radius) const {
    if (radius < kVoxel) return true;
    const int64_t reach = radius / kVoxel;
    const auto [z, y, x] = layout.coordinates(position);
    if (!layout.extent.contains(z - reach, y - reach, x - reach) ||
        !layout.extent.contains(z + reach, y + reach, x + reach)) {
      return false;
    }
    const int64_t square = radius * radius / (kVoxel * kVoxel);
    for (int64_t dz = -reach; dz <= reach; ++dz) {
      for (int64_t dy = -reach; dy <= reach; ++dy) {
        const int64_t middle = position + dz * layout.slice + dy * layout.row;
        for (int64_t dx = 0; dz * dz + dy * dy + dx * dx <= square; ++dx) {
          if (!in_mask(middle - dx) || !in_mask(middle + dx)) return false;
        }
      }
    }
    return true;
  }

  DTUNET_HD bool in_mask(int64_t position) const {
    return (mask[position >> 6] >> (position & 63) & 1) != 0;
  }
};

}  // namespace

BitMask without_spurs(const BitMask& skeleton, const Tensor& bytes, const BitMask& mask) {
  BitMask kept = skeleton.clone();
  for_each(
      {"cut_spurs", bytes.bytes()}, mask.device(), {bytes.count()},
      CutSpurs{skeleton.words(), bytes.data<int64_t>(), mask.words(), kept.words(), mask.layout});
  return kept;
}

}  // namespace dtunet::kernels
