#pragma once

#include <functional>

#include "tensor/device.hpp"

namespace dtunet::kernels {

/// Captures the GPU work that `queue` issues, without running it. Calling the result queues all of
/// that work as one CUDA graph.
std::function<void()> capture_graph(Device device, const std::function<void()>& queue);

}  // namespace dtunet::kernels
