#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tensor/device.hpp"

namespace dtunet::kernels {

/// What a kernel is called, and the least memory traffic and arithmetic that its job takes.
struct KernelInfo {
  std::string name;
  int64_t bytes = 0;
  int64_t flops = 0;
};

/// A kernel bound to its arguments. It holds addresses, not tensors, so that a capture sees
/// each tensor die when the calling code lets go of it.
struct Launch {
  KernelInfo info;
  Device device;
  std::function<void()> body;

  /// Runs the kernel on the CPU, or queues it on the GPU.
  void operator()() const;
};

/// The one point through which every kernel passes. It runs now, unless a LaunchScope logs it.
void launch(KernelInfo info, Device device, std::function<void()> body);

/// While it lives, this thread's launches go into `log` and do not run. Given null, they run.
class LaunchScope {
 public:
  explicit LaunchScope(std::vector<Launch>* log);
  ~LaunchScope();
  LaunchScope(const LaunchScope&) = delete;
  LaunchScope& operator=(const LaunchScope&) = delete;

 private:
  std::vector<Launch>* outer_;
};

}  // namespace dtunet::kernels
