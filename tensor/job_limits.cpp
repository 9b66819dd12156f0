#include "tensor/job_limits.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "tensor/device.hpp"

namespace dtunet {
namespace {

namespace fs = std::filesystem;

/// The folders of the groups that hold the process. In a container only the topmost may exist.
std::vector<fs::path> folders_of(const ControlGroups& groups, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream lines(groups.membership);
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    const bool is_unified = controllers.empty();
    if (!is_unified && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    folders.push_back(is_unified ? groups.mount : groups.mount / controller);
    for (const fs::path& part : fs::path(group).relative_path())
      folders.push_back(folders.back() / part);
  }
  return folders;
}

/// 0 where the file is missing, or says "max" or -1.
int64_t first_number(const fs::path& file) {
  int64_t number = 0;
  std::ifstream(file) >> number;
  return std::max<int64_t>(number, 0);
}

/// Cached files give way, so they do not count.
int64_t held_bytes(const fs::path& folder) {
  std::ifstream table(folder / "memory.stat");
  int64_t bytes = 0;
  for (std::string key; table >> key >> bytes;) {
    if (key == "anon" || key == "total_rss") return bytes;
  }
  return 0;
}

template <class T>
void lower(std::optional<T>& least, T value) {
  least = std::min(least.value_or(value), value);
}

}  // namespace

std::optional<int64_t> ControlGroups::free_bytes() const {
  constexpr int64_t kUnlimited = int64_t{1} << 62;  // version 1 has no word for it
  std::optional<int64_t> least;
  for (const fs::path& folder : folders_of(*this, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (const int64_t limit = first_number(folder / name); limit > 0 && limit < kUnlimited)
        lower(least, std::max<int64_t>(0, limit - held_bytes(folder)));
    }
  }
  return least;
}

std::optional<int> ControlGroups::cores() const {
  std::optional<int> least;
  for (const fs::path& folder : folders_of(*this, "cpu")) {
    int64_t quota = first_number(folder / "cpu.cfs_quota_us");
    int64_t period = first_number(folder / "cpu.cfs_period_us");
    if (quota == 0) std::ifstream(folder / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) lower(least, static_cast<int>((quota + period - 1) / period));
  }
  return least;
}

void keep_threads_within_quota() {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return;
  if (const std::optional<int> cores = ControlGroups().cores())
    set_cpu_threads(std::min(cpu_threads(), *cores));
}

}  // namespace dtunet
