#include "tensor/allocator.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include <sys/mman.h>

#include "tensor/gpu.hpp"
#include "tensor/memory_limit.hpp"

namespace dtunet {
namespace {

struct Usage {
  int64_t now = 0;
  int64_t peak = 0;
};

class Ledger {
 public:
  /// Never destroyed, so that a static tensor may outlive everything else.
  static Ledger& instance() {
    static auto* const ledger = new Ledger;
    return *ledger;
  }

  Usage add(Device device, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    Usage& usage = usages_[device.index()];
    usage.now += bytes;
    usage.peak = std::max(usage.peak, usage.now);
    return usage;
  }

  void reset_peak(Device device) {
    const std::scoped_lock lock(mutex_);
    Usage& usage = usages_[device.index()];
    usage.peak = usage.now;
  }

 private:
  std::mutex mutex_;
  std::map<int, Usage> usages_;
};

void* allocate_on_host(int64_t bytes) {
  // Huge pages spare a scan-sized tensor tens of thousands of page faults and most TLB misses.
  constexpr int64_t kHugePage = 2 << 20;
  const bool huge = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kAlignment, bytes) != 0) {
    fail_for_memory("out of memory: {} MiB more were needed; {}", ((bytes - 1) >> 20) + 1,
                    kFindMemory);
  }
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

/// Shared with the blocks that were taken from it, which any thread may give back.
struct Allowance {
  Allowance(Device where, int64_t bytes) : device(where), left(bytes) {}

  Device device;
  std::atomic<int64_t> left;
};

thread_local std::shared_ptr<Allowance> own_allowance;

std::shared_ptr<Allowance> allowance_on(Device device) {
  return own_allowance && own_allowance->device == device ? own_allowance : nullptr;
}

thread_local ScopedAllocator* innermost_allocator = nullptr;

}  // namespace

void limit_memory(Device device, int64_t bytes) {
  own_allowance = std::make_shared<Allowance>(device, bytes);
}

int64_t bytes_within_limit(Device device) {
  const std::shared_ptr<Allowance> allowance = allowance_on(device);
  return allowance ? allowance->left.load() : std::numeric_limits<int64_t>::max();
}

Storage allocate(int64_t bytes, Device device) {
  if (bytes == 0) return {};
  const std::shared_ptr<Allowance> allowance = allowance_on(device);
  if (allowance && bytes > allowance->left) {
    fail_for_memory("out of memory: {} bytes more were needed, and {} are left", bytes,
                    allowance->left.load());
  }
  void* memory = device.is_cuda() ? gpu::allocate(device.index(), bytes) : allocate_on_host(bytes);
  Ledger::instance().add(device, bytes);
  if (allowance) allowance->left -= bytes;
  return {static_cast<std::byte*>(memory), [=](std::byte* block) {
            Ledger::instance().add(device, -bytes);
            if (allowance) allowance->left += bytes;
            device.is_cuda() ? gpu::release(device.index(), block) : std::free(block);
          }};
}

int64_t allocated_bytes(Device device) { return Ledger::instance().add(device, 0).now; }

int64_t peak_allocated_bytes(Device device) { return Ledger::instance().add(device, 0).peak; }

void reset_peak_allocated_bytes(Device device) { Ledger::instance().reset_peak(device); }

ScopedAllocator::ScopedAllocator() : outer_(std::exchange(innermost_allocator, this)) {}

ScopedAllocator::~ScopedAllocator() { innermost_allocator = outer_; }

Storage ScopedAllocator::allocate_in_scope(int64_t bytes, Device device) {
  return innermost_allocator != nullptr ? innermost_allocator->take(bytes, device)
                                        : allocate(bytes, device);
}

}  // namespace dtunet
