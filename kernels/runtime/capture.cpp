#include "kernels/runtime/capture.hpp"

#include <limits>
#include <memory>
#include <utility>

#include "kernels/runtime/arena.hpp"
#include "kernels/runtime/switches.hpp"
#include "tensor/memory_limit.hpp"

#if DTUNET_HAS_CUDA
#include "kernels/runtime/cuda/graph.hpp"
#endif

namespace dtunet::kernels {
namespace {

thread_local int captures_under_way = 0;

struct UnderWay {
  UnderWay() { ++captures_under_way; }
  ~UnderWay() { --captures_under_way; }
};

/// Hands out no memory, and notes when each buffer is asked for and let go.
class LifetimeObserver final : public ScopedAllocator {
 public:
  std::vector<Lifetime> lifetimes() const { return seen_->buffers; }

 private:
  struct Observations {
    std::vector<Lifetime> buffers;
    int64_t clock = 0;
  };

  Storage take(int64_t bytes, Device /*device*/) override {
    const size_t index = seen_->buffers.size();
    seen_->buffers.push_back({bytes, seen_->clock++, std::numeric_limits<int64_t>::max()});
    // Views add offsets to it, which is undefined for null. Reading it faults all the same.
    auto* const nowhere = reinterpret_cast<std::byte*>(kAlignment);  // NOLINT(*-no-int-to-ptr)
    return {nowhere, [seen = seen_, index](std::byte* /*none*/) {
              seen->buffers[index].died = seen->clock++;
            }};
  }

  // Shared, because a tensor may outlive the observer.
  std::shared_ptr<Observations> seen_ = std::make_shared<Observations>();
};

/// Linux would grant more than it has, and kill the process when the step first runs.
Storage allocate_arena(int64_t bytes, Device device) {
  if (const int64_t available = device.available_bytes(); bytes > available) {
    fail_for_memory(
        "the network needs {} MiB on {}, where {} MiB are free; use a smaller patch, batch or "
        "width",
        bytes >> 20, device.name(), available >> 20);
  }
  return allocate(bytes, device);
}

/// Gives the n-th buffer the n-th planned place.
class ArenaPlacer final : public ScopedAllocator {
 public:
  ArenaPlacer(const std::vector<Lifetime>& buffers, Device device)
      : buffers_(buffers),
        plan_(plan_arena(buffers)),
        device_(device),
        arena_(allocate_arena(plan_.bytes, device)) {}

  const Storage& arena() const { return arena_; }

 private:
  Storage take(int64_t bytes, Device device) override {
    if (device != device_) {
      fail("a step recorded on {} made a tensor on {}", device_.name(), device.name());
    }
    if (next_ == buffers_.size() || buffers_[next_].bytes != bytes) {
      fail("a recorded step must make the same tensors on every call");
    }
    return {arena_, arena_.get() + plan_.offsets[next_++]};
  }

  std::vector<Lifetime> buffers_;
  ArenaPlan plan_;
  Device device_;
  Storage arena_;
  size_t next_ = 0;
};

std::vector<Lifetime> observe_lifetimes(const std::function<Tensor()>& step) {
  std::vector<Launch> unused;
  const LaunchScope held_back(&unused);
  LifetimeObserver observer;
  const Tensor result = step();
  return observer.lifetimes();
}

}  // namespace

bool is_capturing() { return captures_under_way > 0; }

Capture::Capture(Device device, std::function<Tensor()> step)
    : device_(device), step_(std::move(step)) {
  const UnderWay capture;
  ArenaPlacer placer(observe_lifetimes(step_), device);
  arena_ = placer.arena();
  const LaunchScope held_back(&launches_);
  result_ = step_();
}

const Tensor& Capture::replay() {
  if (!switches().graphs) return eager_result_ = step_();
  if (graph_) {
    graph_();
    return result_;
  }
  const auto run = [this] {
    for (const Launch& kernel : launches_) kernel();
  };
  run();
#if DTUNET_HAS_CUDA
  // Captured after a plain run, since libraries load and allocate on first use and a capture
  // forbids that.
  if (device_.is_cuda()) graph_ = capture_graph(device_, run);
#endif
  return result_;
}

}  // namespace dtunet::kernels
