#pragma once

#include <cstddef>
#include <span>

#include "tensor/dtype.hpp"
#include "train/distributed/launcher.hpp"

/// The few MPI calls that ranks need, free of MPI's header. In a build without MPI they fail.
namespace dtunet::train::world {

bool is_built_in();

/// Starts MPI, and fails unless it sees the ranks that the launcher told of.
void join(const RankInfo& rank_info);
/// Waits for the others, and stops MPI.
void leave();
/// Ends all ranks when this one exits, which gives it time to print its error.
void abort_at_exit();

/// In place, on f32 or f64 values in the CPU's memory.
void sum(void* values, int64_t count, DType dtype);
void broadcast(std::span<std::byte> bytes);

}  // namespace dtunet::train::world
