#pragma once

#include <functional>
#include <vector>

#include "kernels/runtime/launch.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// A step of fixed shapes, captured once and replayed without allocation: as a list of launches on
/// the CPU, as a CUDA graph on the GPU. All of its tensors share one arena.
///
/// `step` is ordinary code. It is called twice with its kernels held back, first to learn how long
/// each tensor lives and then to bind the launches to their places, so it must do the same both
/// times and read no result on the host. Its inputs are tensors that the closure holds: overwrite
/// them between replays.
class Capture {
 public:
  Capture(Device device, std::function<Tensor()> step);

  /// Runs the step. The result is overwritten by the next replay.
  const Tensor& replay();

  const std::vector<Launch>& launches() const { return launches_; }

 private:
  Device device_;
  std::function<Tensor()> step_;  // keeps alive what the launches point at
  Storage arena_;
  std::vector<Launch> launches_;
  Tensor result_;
  Tensor eager_result_;  // with the switch `graphs` off
  std::function<void()> graph_;
};

/// Whether this thread is inside the step of a Capture that is being made.
bool is_capturing();

/// While it lives, kernels run at once and tensors own their memory, even inside a step that is
/// being captured. It is for work done once, such as packing weights.
class OutsideCapture final : ScopedAllocator {
 private:
  Storage take(int64_t bytes, Device device) override { return allocate(bytes, device); }
  LaunchScope run_now_{nullptr};
};

}  // namespace dtunet::kernels
