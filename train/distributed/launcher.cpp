#include "train/distributed/launcher.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <initializer_list>

#include <sched.h>
#include <unistd.h>

#include "tensor/error.hpp"
#include "tensor/gpu.hpp"
#include "tensor/job_limits.hpp"
#include "train/distributed/world.hpp"

namespace dtunet::train {
namespace {

const std::initializer_list<const char*> kRankVariables{"OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                                        "SLURM_PROCID"};

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

/// The number at the start of the first of these variables that is set.
int first_number(std::initializer_list<const char*> variables, int otherwise) {
  for (const char* variable : variables) {
    if (const char* text = std::getenv(variable)) {
      std::from_chars(text, text + std::strlen(text), otherwise);
      break;
    }
  }
  return otherwise;
}

bool under_open_mpi() { return is_set("OMPI_COMM_WORLD_SIZE"); }

/// `srun --pty bash` leaves the variables of all its tasks in the one shell that the user types in.
/// The tasks of an srun that is started there inherit the port, but have no terminal.
bool in_interactive_shell() {
  if (!is_set("SLURM_PTY_PORT") || under_open_mpi() || is_set("MPI_LOCALNRANKS")) return false;
  const int task = first_number({"SLURM_TASK_PID"}, 0);
  if (task == getpid()) return false;
  std::error_code unknown;
  const auto input = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", task), unknown);
  return unknown || input.native().starts_with("/dev/pts/");
}

/// The launcher's own process lacks the rank that it gives to its children.
bool parent_has_the_rank() {
  const auto* name = std::ranges::find_if(kRankVariables, is_set);
  if (name == kRankVariables.end()) return false;
  const std::string own = fmt::format("{}={}", *name, std::getenv(*name));
  std::ifstream variables(fmt::format("/proc/{}/environ", getppid()));
  for (std::string variable; std::getline(variables, variable, '\0');) {
    if (variable == own) return true;
  }
  return false;
}

RankInfo read_rank_info() {
  // Slurm comes last, since mpirun may run inside a Slurm step. SLURM_NTASKS would not do: an
  // sbatch script has it too, and is one process.
  const int count = first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}, 1);
  if (count <= 1 || in_interactive_shell()) return {};
  const int rank = first_number(kRankVariables, -1);
  return {
      rank, count,
      first_number({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}, rank),
      first_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"},
                   count)};
}

/// Unless told otherwise, Open MPI binds a rank to as little as one core.
bool bound_by_default() {
  return under_open_mpi() && !is_set("OMPI_MCA_hwloc_base_binding_policy") &&
         !is_set("OMPI_MCA_rmaps_base_mapping_policy") && !is_set("OMPI_MCA_hwloc_base_cpu_list");
}

cpu_set_t own_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

}  // namespace

void share_cores_among_ranks() {
  keep_threads_within_quota();
  const int sharers = std::max(1, read_rank_info().count_on_machine);
  if (sharers == 1 && !bound_by_default()) return;

  cpu_set_t mine = own_cores();
  // Asked for every core, the kernel grants those of the job or the container.
  cpu_set_t all;
  std::memset(&all, 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
  all = own_cores();
  if (bound_by_default()) mine = all;
  sched_setaffinity(0, sizeof mine, &mine);

  if (!is_set("OMP_NUM_THREADS")) {
    const int cores = std::min(CPU_COUNT(&all), ControlGroups().cores().value_or(CPU_SETSIZE));
    set_cpu_threads(std::max(1, std::min(CPU_COUNT(&mine), cores / sharers)));
  }
}

RankInfo RankInfo::from_launcher() {
  const RankInfo rank_info = read_rank_info();
  if (rank_info.rank < 0 || rank_info.rank >= rank_info.count || rank_info.rank_on_machine < 0) {
    fail(
        "the environment tells of {} ranks but not which of them this is; start with mpirun or "
        "srun",
        rank_info.count);
  }
  return rank_info;
}

void RankInfo::expect_equal_arguments() const {
  if (count == 1 || !parent_has_the_rank()) return;
  fail(
      "this is rank {} of {}, started through a script, which may give each rank other scans; add "
      "--ranks share if all get the same, and else --ranks alone",
      rank, count);
}

Device RankInfo::device(std::string_view name) const {
  const Device first = Device::parse(name);
  if (!first.is_cuda() || (name != "auto" && name != "cuda")) return first;
  int gpus = 1;
  while (gpu::obstacle(gpus).empty()) ++gpus;
  // A scheduler may show each rank only the GPU that is its own.
  return Device::cuda(rank_on_machine % gpus);
}

void RankInfo::wait_until_exit_is_harmless() const {
  if (count == 1 || !under_open_mpi() || !world::is_built_in()) return;
  world::join(*this);
  world::leave();
}

}  // namespace dtunet::train
