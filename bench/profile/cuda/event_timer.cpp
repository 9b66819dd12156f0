// The events are nodes of one CUDA graph, between the kernels. Queued one by one, short kernels
// would finish sooner than the host can queue the next, and the events would time the host.

#include <memory>

#include "bench/profile/launch_timer.hpp"
#include "kernels/runtime/cuda/graph.hpp"
#include "tensor/cuda/runtime.hpp"
#include "tensor/gpu.hpp"

namespace dtunet::bench {

LaunchTimer event_timer_for(std::span<const kernels::Launch> launches, Device device) {
  gpu::select(device.index());
  std::vector<std::shared_ptr<CUevent_st>> events(launches.size() + 1);
  for (auto& event : events) {
    cudaEvent_t created = nullptr;
    gpu::check(cudaEventCreate(&created), "creating an event");
    event.reset(created, cudaEventDestroy);
  }
  const std::function<void()> graph = kernels::capture_graph(device, [&] {
    for (size_t i = 0; i < events.size(); ++i) {
      // Without the flag, a captured event is only an edge of the graph, and takes no time stamp.
      gpu::check(cudaEventRecordWithFlags(events[i].get(), gpu::stream(), cudaEventRecordExternal),
                 "recording an event");
      if (i < launches.size()) launches[i]();
    }
  });
  return [events, graph, device] {
    graph();
    device.synchronize();
    std::vector<double> seconds(events.size() - 1);
    for (size_t i = 0; i < seconds.size(); ++i) {
      float ms = 0;
      gpu::check(cudaEventElapsedTime(&ms, events[i].get(), events[i + 1].get()),
                 "reading an event");
      seconds[i] = ms / 1000.0;
    }
    return seconds;
  };
}

}  // namespace dtunet::bench
