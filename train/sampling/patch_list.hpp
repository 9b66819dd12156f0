#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/device/extent.hpp"
#include "train/data/prepared_case.hpp"

namespace dtunet::train {

/// The paper's choice of patches. Of a whole scan's that have a vessel, at a stride of a quarter
/// patch: the 500 with the most centerline, and 500 others. Of a region's, at half a patch: all.
std::vector<kernels::Box> select_patches(const PreparedCase& prepared, kernels::Extent patch,
                                         uint64_t key);

/// The first and the last start of a patch within `length` voxels from `begin`. One that is longer
/// than they are lies around them, and pads only the far end of a volume of `size`.
std::pair<int64_t, int64_t> range_of_starts(int64_t begin, int64_t length, int64_t size,
                                            int64_t patch);

/// The numbers below `count` in an order that depends on the key alone.
std::vector<int64_t> shuffled(int64_t count, uint64_t key);

}  // namespace dtunet::train
