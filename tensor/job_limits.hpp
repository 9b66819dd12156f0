#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// What a container or a scheduler grants this process through control groups of either version.
namespace dtunet {

struct ControlGroups {
  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path mount = "/sys/fs/cgroup";

  /// Each is the least over the process's own group and those above it; nothing without a limit.
  std::optional<int64_t> free_bytes() const;
  std::optional<int> cores() const;
};

/// Lowers this thread's `cpu_threads` to the job's quota, unless OMP_NUM_THREADS is set.
void keep_threads_within_quota();

}  // namespace dtunet
