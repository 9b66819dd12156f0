#pragma once

#include <cstdint>

#include "tensor/device.hpp"

namespace dtunet::vessel {

/// Where volumes of this size are kept: on `preferred` if they fit there, else on the host. Fails,
/// with the memory that they need, if they fit nowhere.
Device workspace_for(int64_t voxels, Device preferred, bool keeps_more = false);

}  // namespace dtunet::vessel
