#pragma once

#include <string_view>

#include <cuda_runtime_api.h>

namespace dtunet::gpu {

/// The stream on which the calling thread queues all work for its current GPU.
cudaStream_t stream();

/// Turns a CUDA status into an Error that says what was being done.
void check(cudaError_t status, std::string_view action);

}  // namespace dtunet::gpu
