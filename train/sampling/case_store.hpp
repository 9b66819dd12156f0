#pragma once

#include <filesystem>
#include <vector>

#include "kernels/vessel/augment/labelled_volume.hpp"
#include "kernels/vessel/augment/uploader.hpp"
#include "train/sampling/scratch_file.hpp"

namespace dtunet::train {

/// Preprocessed cases: on the device as far as they fit in `device_bytes`, and else in a file.
class CaseStore {
 public:
  /// A step asks for `parts_a_step` parts.
  CaseStore(Device device, int64_t device_bytes, const std::filesystem::path& scratch,
            int64_t parts_a_step);

  /// Takes a result of `pack_labelled` on the CPU, and returns its number.
  int64_t add(const Tensor& packed, kernels::StoredRange range = {});

  kernels::Extent extent(int64_t number) const { return cases_[number].extent; }

  /// At least this box of a case, on the device. Queue its readers before the next call.
  kernels::LabelledPart part(int64_t number, const kernels::Box& box);

 private:
  struct Stored {
    kernels::Extent extent;
    kernels::StoredRange range;
    Tensor on_device;
    const uint32_t* in_file;
  };

  Device device_;
  int64_t room_;
  ScratchFile file_;
  kernels::Uploader upload_;
  std::vector<Stored> cases_;
  Tensor uploaded_;
};

}  // namespace dtunet::train
