#pragma once

#include "io/volume/grid.hpp"

namespace dtunet::vessel {

struct BrainMask {
  /// u8, 0 or 1, on the scan's grid and device.
  Tensor mask;
  /// False for a crop or a scan without bone. The mask is then all but air and dense bone.
  bool found_skull;
};

/// Where a CT angiogram in Hounsfield units can have brain vessels: the cranial cavity, and the
/// arteries that enter it through the skull base. Needs no atlas.
BrainMask brain_mask(const Tensor& hu, const io::Grid& canonical_grid);

}  // namespace dtunet::vessel
