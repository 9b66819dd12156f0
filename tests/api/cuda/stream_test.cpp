// The order between a call and the work that the program has queued on its own stream.

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

#include <gtest/gtest.h>

#include "tensor/cuda/runtime.hpp"
#include "tensor/gpu.hpp"
#include "tests/api/tiny.hpp"

namespace dtunet::test {
namespace {

using Buffer = std::shared_ptr<void>;

Buffer pinned(int64_t bytes) {
  void* memory = nullptr;
  gpu::check(cudaMallocHost(&memory, bytes), "the test");
  return {memory, cudaFreeHost};
}

Buffer on_gpu(int64_t bytes) {
  void* memory = nullptr;
  gpu::check(cudaMalloc(&memory, bytes), "the test");
  return {memory, cudaFree};
}

void dawdle(void* /*data*/) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }

/// The mask arrives late, so a call that did not wait would thin an empty one.
void expect_ordered(cudaStream_t stream, dtunet_memory memory) {
  const Tube tube({14, 12, 9}, {0.5, 0.5, 0.5});
  const int64_t bytes = tube.lumen.bytes();
  api::Context context({.device = "cuda", .cuda_stream = stream});
  api::Volume volume = view_of(tube.lumen, tube.grid);
  std::vector<uint8_t> want(bytes);
  context.thin(volume, api::dense_volume(want.data(), tube.grid.size));
  ASSERT_GT(std::ranges::count(want, 1), 0);

  const Buffer source = on_gpu(bytes);
  const Buffer mask = memory == DTUNET_GPU ? on_gpu(bytes) : pinned(bytes);
  std::vector<uint8_t> got(bytes);
  gpu::copy(0, source.get(), tube.lumen.raw(), bytes);
  gpu::copy(0, mask.get(), got.data(), bytes);
  gpu::check(cudaLaunchHostFunc(stream, dawdle, nullptr), "the test");
  gpu::check(cudaMemcpyAsync(mask.get(), source.get(), bytes, cudaMemcpyDefault, stream),
             "the test");
  volume.data = mask.get();
  volume.memory = memory;
  context.thin(volume, volume);
  gpu::copy(0, got.data(), mask.get(), bytes);
  EXPECT_EQ(got, want);
}

TEST(ApiOnGpu, WaitsForEachKindOfStreamAndIsDoneOnReturn) {
  if (const std::string why = gpu::obstacle(0); !why.empty()) GTEST_SKIP() << why;
  gpu::select(0);
  cudaStream_t own = nullptr;
  gpu::check(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), "the test");
  const std::shared_ptr<CUstream_st> owner(own, cudaStreamDestroy);
  expect_ordered(nullptr, DTUNET_GPU);
  for (cudaStream_t stream : {own, cudaStreamLegacy, cudaStreamPerThread}) {
    expect_ordered(stream, DTUNET_GPU);
    expect_ordered(stream, DTUNET_HOST);
  }
}

}  // namespace
}  // namespace dtunet::test
