#include "kernels/vessel/augment/uploader.hpp"

#include <utility>

#include "tensor/gpu.hpp"

#if DTUNET_HAS_CUDA
#include "tensor/cuda/runtime.hpp"
#endif

namespace dtunet::kernels {

#if DTUNET_HAS_CUDA
/// Only a copy from pinned memory is queued like a kernel. An event says when it has been read.
class Uploader::PinnedBuffer {
 public:
  PinnedBuffer() = default;
  PinnedBuffer(const PinnedBuffer&) = delete;
  PinnedBuffer& operator=(const PinnedBuffer&) = delete;
  ~PinnedBuffer() {
    if (copied_ == nullptr) return;
    cudaEventSynchronize(copied_);
    cudaEventDestroy(copied_);
    cudaFreeHost(memory_);
  }

  void upload(const Tensor& to, const std::function<void(uint32_t*)>& fill) {
    const auto check = [](cudaError_t status) { gpu::check(status, "uploading a patch"); };
    gpu::select(to.device().index());
    if (copied_ == nullptr) check(cudaEventCreateWithFlags(&copied_, cudaEventDisableTiming));
    check(cudaEventSynchronize(copied_));
    if (to.bytes() > capacity_) {
      // Pinning waits for the device, so leave room for every later box.
      capacity_ = 0;
      check(cudaFreeHost(std::exchange(memory_, nullptr)));
      check(cudaMallocHost(&memory_, 2 * to.bytes()));
      capacity_ = 2 * to.bytes();
    }
    fill(static_cast<uint32_t*>(memory_));
    check(cudaMemcpyAsync(to.raw(), memory_, to.bytes(), cudaMemcpyHostToDevice, gpu::stream()));
    check(cudaEventRecord(copied_, gpu::stream()));
  }

 private:
  void* memory_ = nullptr;
  int64_t capacity_ = 0;
  cudaEvent_t copied_ = nullptr;
};
#else
class Uploader::PinnedBuffer {
 public:
  void upload(const Tensor& /*to*/, const std::function<void(uint32_t*)>& /*fill*/) {}
};
#endif

Uploader::Uploader(Device device, int64_t depth) : device_(device), buffers_(depth) {}

Uploader::~Uploader() = default;

Tensor Uploader::operator()(const Shape& shape, const std::function<void(uint32_t*)>& fill) {
  Tensor words = Tensor::empty(shape, DType::i32, device_);
  if (device_.is_cuda()) {
    buffers_[next_++ % buffers_.size()].upload(words, fill);
  } else {
    fill(static_cast<uint32_t*>(words.raw()));
  }
  return words;
}

}  // namespace dtunet::kernels
