#include "kernels/runtime/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "tensor/allocator.hpp"

namespace dtunet::kernels {

// Largest first, each into the lowest gap that fits: small buffers fill what large ones leave.
ArenaPlan plan_arena(const std::vector<Lifetime>& buffers) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return buffers[a].bytes > buffers[b].bytes; });

  ArenaPlan plan{std::vector<int64_t>(buffers.size())};
  std::multimap<int64_t, Lifetime> placed;
  for (const size_t index : order) {
    Lifetime buffer = buffers[index];
    buffer.bytes = (buffer.bytes + kAlignment - 1) / kAlignment * kAlignment;
    int64_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (other.died <= buffer.born || buffer.died <= other.born) continue;
      if (offset + buffer.bytes <= start) break;
      offset = std::max(offset, start + other.bytes);
    }
    placed.emplace(offset, buffer);
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + buffer.bytes);
  }
  return plan;
}

}  // namespace dtunet::kernels
