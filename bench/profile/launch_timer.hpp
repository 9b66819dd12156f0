#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/runtime/launch.hpp"

namespace dtunet::bench {

/// Each call runs the launches once, in their order, and gives each one's seconds. A kernel thus
/// finds the caches as it does in a real step.
using LaunchTimer = std::function<std::vector<double>()>;

/// The launches must have run before, and must outlive the timer.
LaunchTimer timer_for(std::span<const kernels::Launch> launches, Device device);

/// Its GPU half, in a build with CUDA.
LaunchTimer event_timer_for(std::span<const kernels::Launch> launches, Device device);

}  // namespace dtunet::bench
