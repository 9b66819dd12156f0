#include "tensor/device.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <limits>

#include <omp.h>

#include "tensor/error.hpp"
#include "tensor/gpu.hpp"
#include "tensor/job_limits.hpp"
#include "tensor/memory_limit.hpp"

namespace dtunet {
namespace {

int64_t available_host_bytes() {
  int64_t kib = std::numeric_limits<int64_t>::max() >> 10;
  std::ifstream table("/proc/meminfo");
  for (std::string word; table >> word;) {
    if (word == "MemAvailable:" && table >> kib) break;
  }
  return std::min(kib << 10, ControlGroups().free_bytes().value_or(kib << 10));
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
