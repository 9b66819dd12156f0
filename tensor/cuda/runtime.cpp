#include "tensor/cuda/runtime.hpp"

#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "tensor/gpu.hpp"
#include "tensor/memory_limit.hpp"

namespace dtunet::gpu {
namespace {

constexpr int kOldestCapability = 80;

int capability(int index) {
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index), "querying a GPU");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index), "querying a GPU");
  return 10 * major + minor;
}

/// A pool of our own that keeps freed blocks: CUDA's default one, which the host program may
/// share, gives them back at every synchronisation.
cudaMemPool_t pool(int index) {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& known = pools[index];
  if (known == nullptr) {
    cudaMemPoolProps where{};
    where.allocType = cudaMemAllocationTypePinned;
    where.location.type = cudaMemLocationTypeDevice;
    where.location.id = index;
    check(cudaMemPoolCreate(&known, &where), "creating a memory pool");
    uint64_t keep = std::numeric_limits<uint64_t>::max();
    check(cudaMemPoolSetAttribute(known, cudaMemPoolAttrReleaseThreshold, &keep),
          "creating a memory pool");
  }
  return known;
}

int64_t pool_bytes(int index, cudaMemPoolAttr which) {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool(index), which, &bytes), "querying the memory pool");
  return static_cast<int64_t>(bytes);
}

thread_local cudaStream_t dedicated_stream = nullptr;

/// CUDA's per-thread stream takes turns with the default stream, so a host program's work there
/// would stall ours, and break a graph that is being captured.
class Dedication {
 public:
  explicit Dedication(int index) {
    select(index);
    pool_ = pool(index);
    check(cudaStreamCreateWithFlags(&dedicated_stream, cudaStreamNonBlocking), "creating a stream");
  }
  ~Dedication() {
    cudaStreamSynchronize(dedicated_stream);
    cudaStreamDestroy(std::exchange(dedicated_stream, nullptr));
    cudaMemPoolTrimTo(pool_, 0);
  }
  Dedication(const Dedication&) = delete;
  Dedication& operator=(const Dedication&) = delete;

 private:
  cudaMemPool_t pool_;
};

}  // namespace

cudaStream_t stream() {
  return dedicated_stream != nullptr ? dedicated_stream : cudaStreamPerThread;
}

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report this error again
  if (status == cudaErrorMemoryAllocation)
    fail_for_memory("the GPU is out of memory in {}", action);
  fail("CUDA failed in {}: {}", action, cudaGetErrorString(status));
}

std::string obstacle(int index) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return fmt::format("no GPU with a working driver was found ({})", cudaGetErrorString(status));
  }
  if (index >= count) return fmt::format("this machine has {} GPU(s), counted from 0", count);
  if (capability(index) < kOldestCapability) return "the GPU is older than compute capability 8.0";
  return {};
}

Properties properties(int index) {
  // Kept, since the query takes a millisecond and every layer asks.
  thread_local std::map<int, Properties> known;
  if (!known.contains(index)) {
    cudaDeviceProp found{};
    check(cudaGetDeviceProperties(&found, index), "querying a GPU");
    known[index] = {found.name, 10 * found.major + found.minor, found.multiProcessorCount};
  }
  return known[index];
}

void select(int index) { check(cudaSetDevice(index), "selecting a GPU"); }

void synchronize(int index) {
  select(index);
  check(cudaStreamSynchronize(stream()), "queued GPU work");
}

int64_t available_bytes(int index) {
  select(index);
  size_t unused = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&unused, &total), "querying GPU memory");
  return static_cast<int64_t>(unused) + pool_bytes(index, cudaMemPoolAttrReservedMemCurrent) -
         pool_bytes(index, cudaMemPoolAttrUsedMemCurrent);
}

void dedicate_thread(int index) {
  // Made before the libraries' handles, so it outlives them.
  thread_local const Dedication dedication(index);
}

void wait_for(void* foreign_stream) {
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(foreign_stream)), "the caller's stream");
}

bool reaches(int index, const void* address) {
  select(index);
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, address), "querying a buffer");
  // Some systems let a GPU fault in any page, but a program that relied on it would be slow there
  // and fail elsewhere.
  if (found.type == cudaMemoryTypeUnregistered) return false;
  return found.type == cudaMemoryTypeDevice ? found.device == index
                                            : found.devicePointer == address;
}

void* allocate(int index, int64_t bytes) {
  select(index);
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, pool(index), stream()),
        fmt::format("allocating {} MiB", bytes >> 20));
  return memory;
}

void release(int index, void* memory) noexcept {
  // Errors are sticky and surface at the next checked call; a destructor cannot report them.
  cudaSetDevice(index);
  cudaFreeAsync(memory, stream());
}

void copy_async(int index, void* to, const void* from, int64_t bytes) {
  select(index);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "a copy");
}

void copy(int index, void* to, const void* from, int64_t bytes) {
  copy_async(index, to, from, bytes);
  synchronize(index);
}

void clear(int index, void* memory, int64_t bytes) {
  select(index);
  check(cudaMemsetAsync(memory, 0, bytes, stream()), "clearing memory");
}

}  // namespace dtunet::gpu
