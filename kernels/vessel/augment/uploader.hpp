#pragma once

#include <functional>
#include <vector>

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// Brings words from the host to a device without waiting for the work that is queued there.
class Uploader {
 public:
  /// The host may be `depth` uploads ahead of the device before it has to wait.
  Uploader(Device device, int64_t depth);
  ~Uploader();

  /// An i32 tensor on the device, of the words that `fill` writes on the host.
  Tensor operator()(const Shape& shape, const std::function<void(uint32_t*)>& fill);

 private:
  class PinnedBuffer;
  Device device_;
  std::vector<PinnedBuffer> buffers_;
  size_t next_ = 0;
};

}  // namespace dtunet::kernels
