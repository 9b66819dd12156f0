#include "api/team.hpp"

#include <mutex>
#include <vector>

#include <pthread.h>

#include "tensor/memory_limit.hpp"

namespace dtunet::embedding {
namespace {

void* pass_through(void* gate) {
  const std::scoped_lock pass(*static_cast<std::mutex*>(gate));
  return nullptr;
}

/// Each waits for the last, since limits count the threads that live at once. A std::thread would
/// call free, which leaves an arena of malloc in the room that was just found.
bool has_room_for_threads(size_t count) {
  std::vector<pthread_t> trial(count);
  size_t made = 0;
  std::mutex gate;
  gate.lock();
  while (made < count && pthread_create(&trial[made], nullptr, pass_through, &gate) == 0) ++made;
  gate.unlock();
  for (size_t i = 0; i < made; ++i) pthread_join(trial[i], nullptr);
  return made == count;
}

}  // namespace

void start_team() {
  if (!has_room_for_threads(cpu_threads() - 1)) {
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
