#include "tensor/device.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <limits>

#include <omp.h>

#include "tensor/error.hpp"
#include "tensor/gpu.hpp"
#include "tensor/memory_limit.hpp"

namespace dtunet {
namespace {

/// The number after `key` in one of the kernel's "key value" tables, or `otherwise`.
int64_t table_value(const char* path, std::string_view key, int64_t otherwise) {
  std::ifstream table(path);
  int64_t value = 0;
  for (std::string word; table >> word;) {
    if (word == key && table >> value) return value;
  }
  return otherwise;
}

int64_t available_host_bytes() {
  constexpr int64_t kUnknown = std::numeric_limits<int64_t>::max() >> 10;
  const int64_t machine = table_value("/proc/meminfo", "MemAvailable:", kUnknown) << 10;
  int64_t container_limit = 0;
  if (!(std::ifstream("/sys/fs/cgroup/memory.max") >> container_limit)) return machine;
  return std::min(machine, container_limit - table_value("/sys/fs/cgroup/memory.stat", "anon", 0));
}

/// Of "cuda" or "cuda:N"; negative for any other text.
int gpu_index(std::string_view text) {
  constexpr std::string_view kPrefix = "cuda:";
  if (!text.starts_with(kPrefix)) return text == "cuda" ? 0 : -1;
  int index = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data() + kPrefix.size(), end, index).ptr == end ? index : -1;
}

}  // namespace

bool Device::is_name(std::string_view text) {
  return text == "cpu" || text == "auto" || gpu_index(text) >= 0;
}

Device Device::parse(std::string_view text) {
  if (!is_name(text)) fail("unknown device '{}'; use auto, cpu, cuda or cuda:N", text);
  if (text == "cpu") return cpu();
  if (text == "auto") return gpu::obstacle(0).empty() ? cuda() : cpu();
  const int index = gpu_index(text);
  if (const std::string why = gpu::obstacle(index); !why.empty()) {
    fail("cannot use {}: {}; use the device cpu", text, why);
  }
  return cuda(index);
}

std::string Device::name() const { return is_cuda() ? fmt::format("cuda:{}", index_) : "cpu"; }

void Device::synchronize() const {
  if (is_cuda()) gpu::synchronize(index_);
}

int64_t Device::available_bytes() const {
  return std::min(is_cuda() ? gpu::available_bytes(index_) : available_host_bytes(),
                  bytes_within_limit(*this));
}

int cpu_threads() { return omp_get_max_threads(); }

void set_cpu_threads(int count) { omp_set_num_threads(count); }

}  // namespace dtunet
