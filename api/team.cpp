#include "api/team.hpp"

#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "tensor/memory_limit.hpp"

namespace dtunet::embedding {
namespace {

/// Each waits for the last, since limits count the threads that live at once.
void try_out_threads(int count) {
  std::mutex gate;
  std::vector<std::jthread> trial;
  const std::scoped_lock closed(gate);
  while (std::ssize(trial) < count) trial.emplace_back([&] { const std::scoped_lock pass(gate); });
}

}  // namespace

void start_team() {
  try {
    try_out_threads(cpu_threads() - 1);
  } catch (const std::system_error&) {
    fail_for_memory(
        "the system has no room for {} threads; give fewer, or raise its limits on memory and "
        "processes",
        cpu_threads());
  }
#pragma omp parallel
  {
#pragma omp barrier  // or the compiler drops the region
  }
}

}  // namespace dtunet::embedding
