#include <numeric>
#include <vector>

#include "kernels/topology/bits.cuh"
#include "kernels/topology/border.hpp"
#include "kernels/topology/neighbours.cuh"
#include "kernels/topology/thinning.hpp"

namespace dtunet::kernels {
namespace {

struct Candidate {
  int64_t position;
  int64_t y;
  int64_t x;
};

/// A stable counting sort by a coordinate below `size`.
std::vector<Candidate> sorted_by(int64_t Candidate::* coordinate, int64_t size,
                                 const std::vector<Candidate>& candidates) {
  std::vector<int32_t> places(size);
  for (const Candidate& candidate : candidates) ++places[candidate.*coordinate];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);
  std::vector<Candidate> sorted(candidates.size());
  for (const Candidate& candidate : candidates) sorted[places[candidate.*coordinate]++] = candidate;
  return sorted;
}

/// The marked voxels as scikit-image meets them: x runs slowest and z fastest.
std::vector<Candidate> in_scan_order(const BitMask& marks, const Tensor& bytes) {
  const BitLayout layout = marks.layout;
  const uint8_t* marked = marks.bytes();
  std::vector<Candidate> candidates;
  for (const int64_t byte : bytes.span<int64_t>()) {
    if (marked[byte] == 0) continue;
    const auto [z, y, x] = layout.coordinates(8 * byte);
    for (uint32_t left = marked[byte]; left != 0; left &= left - 1) {
      const int bit = lowest_bit(left);
      candidates.push_back({8 * byte + bit, y, x + bit});
    }
  }
  return sorted_by(&Candidate::x, layout.extent.w,
                   sorted_by(&Candidate::y, layout.extent.h, candidates));
}

/// Deletes the candidates one by one, and says whether any went. The second look at each asks only
/// whether its neighbours hold together, which a tip's and a lone voxel's do: that is how a bar two
/// voxels wide is eaten from one end to nothing.
bool delete_in_turn(const BitMask& mask, const std::vector<Candidate>& candidates) {
  const BitLayout layout = mask.layout;
  uint64_t* const words = mask.words();
  bool changed = false;
  for (const Candidate& candidate : candidates) {
    const int64_t position = candidate.position;
    if (!hold_together(neighbours_at(words, layout, position))) continue;
    words[position >> 6] ^= uint64_t{1} << (position & 63);
    changed = true;
  }
  return changed;
}

}  // namespace

Tensor thin_lee(const Tensor& mask) {
  const BitMask voxels = BitMask::pack(mask.to(Device::cpu()));
  const BitMask marks = voxels.blank();
  // scikit-image takes an array of one slice along its first axis for a picture, with four sides.
  const auto sides = std::span(kSides).first(voxels.layout.extent.w == 1 ? 4 : 6);
  for (bool changed = true; changed;) {
    changed = false;
    const Tensor bytes = occupied_bytes(voxels);
    for (const int side : sides) {
      mark_border(voxels, bytes, side, marks);
      changed |= delete_in_turn(voxels, in_scan_order(marks, bytes));
    }
  }
  return voxels.unpack().to(mask.device());
}

}  // namespace dtunet::kernels
