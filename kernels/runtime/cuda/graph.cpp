#include "kernels/runtime/cuda/graph.hpp"

#include <memory>

#include "kernels/runtime/cuda/range.hpp"
#include "tensor/cuda/runtime.hpp"
#include "tensor/gpu.hpp"

namespace dtunet::kernels {

std::function<void()> capture_graph(Device device, const std::function<void()>& queue) {
  gpu::select(device.index());
  // Thread-local, so that other threads may go on allocating and copying.
  gpu::check(cudaStreamBeginCapture(gpu::stream(), cudaStreamCaptureModeThreadLocal),
             "capturing a graph");
  cudaGraph_t captured = nullptr;
  try {
    queue();
  } catch (...) {
    if (cudaStreamEndCapture(gpu::stream(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
    cudaGetLastError();
    throw;
  }
  gpu::check(cudaStreamEndCapture(gpu::stream(), &captured), "capturing a graph");

  cudaGraphExec_t executable = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&executable, captured);
  cudaGraphDestroy(captured);
  gpu::check(status, "instantiating a graph");
  return [device, graph = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
    const NvtxRange range("graph");
    gpu::select(device.index());
    gpu::check(cudaGraphLaunch(graph.get(), gpu::stream()), "launching a graph");
  };
}

}  // namespace dtunet::kernels
