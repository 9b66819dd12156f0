#include "vessel/preprocess/workspace.hpp"

#include "tensor/memory_limit.hpp"

namespace dtunet::vessel {

Device workspace_for(int64_t voxels, Device preferred, bool keeps_more) {
  // Three f32 volumes and a few masks are alive at the worst moment. An ensemble, or a second
  // output, keeps two more.
  const double needed = static_cast<double>(voxels) * (keeps_more ? 24 : 16);
  for (const Device device : {preferred, Device::cpu()}) {
    if (needed <= static_cast<double>(device.available_bytes())) return device;
  }
  fail_for_memory(
      "working on {} voxels needs {:.0f} MB of memory, and {:.0f} MB are free; check the scan's "
      "spacing, or crop it",
      voxels, needed / 1e6, static_cast<double>(Device::cpu().available_bytes()) / 1e6);
}

}  // namespace dtunet::vessel
