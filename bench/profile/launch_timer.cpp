#include "bench/profile/launch_timer.hpp"

#include <chrono>

namespace dtunet::bench {

LaunchTimer timer_for(std::span<const kernels::Launch> launches, [[maybe_unused]] Device device) {
#if DTUNET_HAS_CUDA
  if (device.is_cuda()) return event_timer_for(launches, device);
#endif
  return [launches] {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds(launches.size());
    for (size_t i = 0; i < launches.size(); ++i) {
      const Clock::time_point start = Clock::now();
      launches[i]();
      seconds[i] = std::chrono::duration<double>(Clock::now() - start).count();
    }
    return seconds;
  };
}

}  // namespace dtunet::bench
