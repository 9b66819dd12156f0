#include "kernels/runtime/launch.hpp"

#include <utility>

#include "kernels/runtime/layer_name.hpp"
#include "tensor/gpu.hpp"

#if DTUNET_HAS_CUDA
#include "kernels/runtime/cuda/range.hpp"
#include "tensor/cuda/runtime.hpp"
#endif

namespace dtunet::kernels {
namespace {

thread_local std::vector<Launch>* open_log = nullptr;

}  // namespace

void Launch::operator()() const {
#if DTUNET_HAS_CUDA
  const NvtxRange range(info.name.c_str());
#endif
  if (device.is_cuda()) gpu::select(device.index());
  body();
#if DTUNET_HAS_CUDA
  if (device.is_cuda()) gpu::check(cudaGetLastError(), info.name);
#endif
}

void launch(KernelInfo info, Device device, std::function<void()> body) {
  info.name = LayerScope::qualify(std::move(info.name));
  Launch bound{std::move(info), device, std::move(body)};
  if (open_log != nullptr) {
    open_log->push_back(std::move(bound));
  } else {
    bound();
  }
}

LaunchScope::LaunchScope(std::vector<Launch>* log) : outer_(std::exchange(open_log, log)) {}

LaunchScope::~LaunchScope() { open_log = outer_; }

}  // namespace dtunet::kernels
