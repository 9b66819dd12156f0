#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/conv/hopper/plan.hpp"
#include "tensor/tensor.hpp"

// The part of a Hopper multiprocessor that our convolution uses, as the PTX manual describes it:
// shared memory, mbarriers, TMA tile loads with swizzling and zero fill, and wgmma on descriptors.
// Each GPU thread is a coroutine. It checks indexing and the barrier protocol, not speed, and not
// that the PTX in cuda/ptx.cuh says what is meant.
namespace dtunet::test {

struct SimulatedLaunch {
  int blocks;
  int slices;
  int threads;
  int shared_bytes;
  Tensor first_input;  // bf16 activations
  Tensor second_input;
  kernels::hopper::TileBox first_box;
  kernels::hopper::TileBox second_box;
  Tensor weights{};  // where they come through TMA too
  kernels::hopper::TileBox weight_box{};
};

struct SimulatedBlock;

/// The `Machine` of the kernels.
class SimulatedThread {
 public:
  SimulatedThread(SimulatedBlock& block, int thread) : block_(block), thread_(thread) {}

  int thread() const { return thread_; }
  int warpgroup() const { return thread_ / 128; }
  int block() const;
  int blocks() const;
  int slice() const;

  float exchange(float value, int bits);

  static uint32_t shared_address();
  void copy_16_bytes(int offset, const void* from);
  void publish_shared();

  void barrier_init(uint32_t barrier, int arrivals);
  void barrier_arrive(uint32_t barrier);
  void barrier_expect(uint32_t barrier, int bytes);
  void barrier_wait(uint32_t barrier, int parity);

  void load_tile(uint32_t to, uint32_t barrier, bool second, int channel, int x, int y, int z,
                 int n);
  void load_weights(uint32_t to, uint32_t barrier, int tap, int chunk, int slice);

  void mma_begin() { fenced_ = true; }
  void mma(std::span<float> accumulators, uint64_t a, uint64_t b) {
    queue({accumulators, a, b, false});
  }
  void mma_transposed(std::span<float> accumulators, uint64_t a, uint64_t b) {
    queue({accumulators, a, b, true});
  }
  /// The products happen only here, so a stage that is released too early gives a wrong result.
  template <class Accumulators>
  void mma_finish(Accumulators& /*sums*/) {
    multiply_queued();
  }

 private:
  struct Product {
    std::span<float> accumulators;
    uint64_t a;
    uint64_t b;
    bool transposed;
  };

  void load_box(uint32_t to, uint32_t barrier, const Tensor& input, kernels::hopper::TileBox box,
                int channel, int x, int y, int z, int n);
  void queue(Product product);
  void multiply_queued();

  SimulatedBlock& block_;
  int thread_;
  bool fenced_ = false;
  std::vector<Product> queued_;
};

/// Runs every thread of every block. Fails on a deadlock or an access outside shared memory.
void simulate(const SimulatedLaunch& launch, const std::function<void(SimulatedThread&)>& kernel);

}  // namespace dtunet::test
