#include "tensor/error.hpp"
#include "train/distributed/world.hpp"

#if !DTUNET_HAS_MPI
namespace dtunet::train::world {
namespace {

[[noreturn]] void refuse() {
  fail(
      "several ranks were started, but dtunet was built without MPI; install libopenmpi-dev and "
      "build again, or start one process");
}

}  // namespace

bool is_built_in() { return false; }
void join(const RankInfo& /*seat*/) { refuse(); }
void leave() { refuse(); }
void abort_at_exit() { refuse(); }
void sum(void* /*values*/, int64_t /*count*/, DType /*dtype*/) { refuse(); }
void broadcast(std::span<std::byte> /*bytes*/) { refuse(); }

}  // namespace dtunet::train::world
#endif
