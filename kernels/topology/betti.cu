// Components and cavities can be counted. Loops then follow from the Euler characteristic, which
// is a local sum: corners - edges + faces - cubes of the voxels taken as closed cubes.

#include "kernels/device/atomic.cuh"
#include "kernels/device/for_each.cuh"
#include "kernels/topology/betti.hpp"
#include "kernels/topology/bit_mask.hpp"
#include "kernels/topology/bits.cuh"
#include "kernels/topology/components.hpp"

namespace dtunet::kernels {
namespace {

/// Each place counts the corner, edges and faces on its low sides. One of those exists if any
/// voxel around it does.
struct SumCells {
  const uint64_t* first;  // the word of the first voxel
  int64_t row;            // in words
  int64_t slice;
  int64_t* total;

  DTUNET_HD void operator()(int64_t word) const {
    const uint64_t* here = first + word;
    const auto in_y = [&](const uint64_t* at) { return at[0] | at[-row]; };
    const auto in_z = [&](const uint64_t* at) { return at[0] | at[-slice]; };
    const auto in_both = [&](const uint64_t* at) { return in_y(at) | in_y(at - slice); };
    const int sum = runs(here[0], here[-1]) - runs(in_y(here), in_y(here - 1)) -
                    runs(in_z(here), in_z(here - 1)) + runs(in_both(here), in_both(here - 1));
    if (sum != 0) add_atomically(*total, int64_t{sum});
  }

  /// Along x, a run of n cells has n + 1 walls: it adds one, where it begins.
  DTUNET_HD static int runs(uint64_t word, uint64_t before) {
    return count_bits(word & ~(word << 1 | before >> 63));
  }
};

int64_t euler_characteristic(const BitMask& mask) {
  const BitLayout layout = mask.layout;
  const int64_t first = layout.position(0, 0, 0) / 64;
  const Tensor total = Tensor::zeros({1}, DType::i64, mask.device());
  for_each(
      {"sum_cells", mask.storage.bytes()}, mask.device(), {layout.words() - first},
      SumCells{mask.words() + first, layout.row / 64, layout.slice / 64, total.data<int64_t>()});
  return total.to_vector<int64_t>()[0];
}

}  // namespace

BettiNumbers betti_numbers(const Tensor& mask) {
  const int64_t components = count_components(mask);
  const int64_t cavities = count_cavities(mask);
  return {components, components + cavities - euler_characteristic(BitMask::pack(mask)), cavities};
}

}  // namespace dtunet::kernels
