#pragma once

#include <functional>

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// The processes among which a batch is shared out, in equal parts. By default, this one alone.
struct ProcessGroup {
  int world_size = 1;

  /// Replaces an f32 or f64 tensor by its sum over all of them, the same bits in each. It is a
  /// launch, so it can be captured.
  std::function<void(const Tensor&)> all_reduce = [](const Tensor& /*alone*/) {};
};

}  // namespace dtunet::kernels
