#pragma once

#include <optional>

#include "vessel/preprocess/levels.hpp"

namespace dtunet::vessel {

/// The inside of a head in MR, as u8 masks of coarse voxels over the scan's field of view.
struct InnerHead {
  Tensor deep;   // the brain and what lies under its middle, well below the skin
  Tensor outer;  // but the brain's surface may reach this far out
};

/// Nothing for a scan without a scalp: a crop, a stripped brain, or vessels alone.
std::optional<InnerHead> find_inner_head(const Tensor& scan, const io::Grid& canonical_grid,
                                         const Levels& levels);

}  // namespace dtunet::vessel
