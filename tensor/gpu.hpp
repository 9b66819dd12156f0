#pragma once

#include <cstdint>
#include <string>

/// The few CUDA runtime calls that code for both devices needs, free of CUDA's headers.
/// In a build without CUDA no GPU is usable, and the other calls fail.
namespace dtunet::gpu {

/// Why this GPU cannot be used, or nothing if it can.
std::string obstacle(int index);

struct Properties {
  std::string name;
  int capability;  // 90 for compute capability 9.0
  int multiprocessors;
};
Properties properties(int index);

/// Makes this GPU the calling thread's current one.
void select(int index);
void synchronize(int index);
int64_t available_bytes(int index);

/// For the rest of its life, this thread works on this GPU alone, on a stream that nothing else in
/// the process waits for. When it ends, cached memory goes back to the driver.
void dedicate_thread(int index);
/// Waits for the work on somebody else's cudaStream_t.
void wait_for(void* foreign_stream);
/// Whether this GPU's kernels can use the address.
bool reaches(int index, const void* address);

void* allocate(int index, int64_t bytes);
void release(int index, void* memory) noexcept;

/// Copies between any two memories, after the queued work, and waits for the copy.
void copy(int index, void* to, const void* from, int64_t bytes);
/// Queues a copy within one GPU.
void copy_async(int index, void* to, const void* from, int64_t bytes);
void clear(int index, void* memory, int64_t bytes);

}  // namespace dtunet::gpu
