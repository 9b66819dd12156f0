#pragma once

#include <nvtx3/nvToolsExt.h>

namespace dtunet::kernels {

/// An NVTX range for Nsight, open while it lives. With no tool attached, either end only tests a
/// pointer.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name) { nvtxRangePushA(name); }
  ~NvtxRange() { nvtxRangePop(); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

}  // namespace dtunet::kernels
