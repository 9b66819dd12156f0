#include "train/distributed/world.hpp"

#include <cstdlib>

#include <mpi.h>

#include "tensor/error.hpp"

// No status is checked: by default, MPI reports a failed call and ends every rank.
namespace dtunet::train::world {

bool is_built_in() { return true; }

void join(const RankInfo& rank_info) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  if (count != rank_info.count) {
    MPI_Finalize();
    fail(
        "the launcher started {} ranks but MPI joined {}; use the mpirun of the MPI that dtunet "
        "was built with, or srun --mpi=pmix",
        rank_info.count, count);
  }
}

void leave() {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

void abort_at_exit() {
  std::atexit([] { MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); });
}

void sum(void* values, int64_t count, DType dtype) {
  MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count),
                dtype == DType::f64 ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

void broadcast(std::span<std::byte> bytes) {
  MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
}

}  // namespace dtunet::train::world
