#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "kernels/runtime/process_group.hpp"

namespace dtunet::kernels {

/// Overwrites the bytes in every process with those of rank 0.
using Broadcast = std::function<void(std::span<std::byte>)>;

/// Connects `count` processes, each with a GPU of its own. All of them must make this call.
ProcessGroup nccl_group(Device device, int rank, int count, const Broadcast& broadcast);

}  // namespace dtunet::kernels
