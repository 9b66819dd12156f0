#include "train/sampling/case_store.hpp"

#include <algorithm>

namespace dtunet::train {

// The host fills one step's buffers while the device may still have to read the last one's.
CaseStore::CaseStore(Device device, int64_t device_bytes, const std::filesystem::path& scratch,
                     int64_t parts_a_step)
    : device_(device), room_(device_bytes), file_(scratch), upload_(device, 2 * parts_a_step) {}

int64_t CaseStore::add(const Tensor& packed, kernels::StoredRange range) {
  const kernels::Extent size = kernels::Extent::of(packed);
  if (packed.bytes() <= room_) {
    room_ -= packed.bytes();
    cases_.push_back({size, range, packed.to(device_), nullptr});
  } else {
    cases_.push_back({size, range, Tensor(), static_cast<const uint32_t*>(file_.keep(packed))});
  }
  return std::ssize(cases_) - 1;
}

kernels::LabelledPart CaseStore::part(int64_t number, const kernels::Box& box) {
  const Stored& stored = cases_[number];
  if (stored.on_device.defined()) {
    return {static_cast<const uint32_t*>(stored.on_device.raw()),
            {0, 0, 0, stored.extent},
            stored.range};
  }
  uploaded_ = {};
  uploaded_ = upload_(box.extent.shape(), [&](uint32_t* to) {
    for (int64_t z = box.z; z < box.z + box.extent.d; ++z) {
      for (int64_t y = box.y; y < box.y + box.extent.h; ++y) {
        to = std::copy_n(stored.in_file + stored.extent.offset(z, y, box.x), box.extent.w, to);
      }
    }
  });
  return {static_cast<const uint32_t*>(uploaded_.raw()), box, stored.range};
}

}  // namespace dtunet::train
