#pragma once

#include <string_view>

#include "tensor/device.hpp"

namespace dtunet::train {

/// Takes this rank's share of the job's cores, unless OMP_NUM_THREADS is set. Call it in main,
/// before any thread is started.
void share_cores_among_ranks();

/// Where this process stands among those that a launcher started. By default, alone.
struct RankInfo {
  int rank = 0;
  int count = 1;
  int rank_on_machine = 0;
  int count_on_machine = 1;

  /// From the environment that Open MPI, MPICH or Slurm's srun sets up. It does not start MPI.
  static RankInfo from_launcher();

  /// Fails unless the launcher itself started this process, and so gave all ranks its arguments.
  void expect_equal_arguments() const;

  /// As `Device::parse`, but "auto" and "cuda" deal out a machine's GPUs to its ranks.
  Device device(std::string_view name) const;

  /// For ranks that work apart, each to call when it is done. Open MPI ends all ranks as soon as
  /// one exits with an error, so there, and in a build with MPI, this waits for the others.
  void wait_until_exit_is_harmless() const;
};

}  // namespace dtunet::train
