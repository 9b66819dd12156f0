#pragma once

#include <string_view>

#include "kernels/runtime/process_group.hpp"
#include "train/distributed/launcher.hpp"

namespace dtunet::train {

/// This process among those that mpirun or Slurm started. Without a launcher it is alone, and MPI
/// is never started. At most one exists.
class Ranks {
 public:
  Ranks();
  /// If an exception ends one of several ranks, the others are ended too.
  ~Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  int rank() const;
  int count() const;

  /// As `Device::parse`, but "auto" and "cuda" give each rank of a machine its own GPU.
  Device device(std::string_view name) const;

  // Every rank must make these calls, in the same order.

  /// All-reduces through NCCL between GPUs and through MPI on CPUs.
  kernels::ProcessGroup process_group(Device device) const;
  /// Whether `mine` is true in any rank.
  bool any(bool mine) const;

 private:
  RankInfo rank_info_;
};

}  // namespace dtunet::train
