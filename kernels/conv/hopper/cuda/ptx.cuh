#pragma once

#include <cstdint>

#include <cuda.h>

namespace dtunet::kernels::hopper {

/// The kernels' `Machine` on a real GPU. Addresses are 32-bit ones in shared memory.
struct Ptx {
  uint4* shared;
  const CUtensorMap* first_input;
  const CUtensorMap* second_input;
  const CUtensorMap* weights = nullptr;

  __device__ static int thread() { return threadIdx.x; }
  __device__ static int block() { return blockIdx.x; }
  __device__ static int blocks() { return gridDim.x; }
  __device__ static int slice() { return blockIdx.y; }
  /// The shuffle tells the compiler that a warp agrees, so descriptors stay in uniform registers.
  __device__ static int warpgroup() { return __shfl_sync(~0U, threadIdx.x / 128, 0); }
  /// The value of the lane whose number differs from this one's in these bits.
  __device__ static float exchange(float value, int bits) {
    return __shfl_xor_sync(~0U, value, bits);
  }

  __device__ uint32_t shared_address() const { return __cvta_generic_to_shared(shared); }
  __device__ void copy_16_bytes(int offset, const void* from) const {
    shared[offset / 16] = __ldg(static_cast<const uint4*>(from));
  }
  /// Makes the block's ordinary writes visible to its threads, the tensor cores and TMA.
  __device__ static void publish_shared() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
  }

  __device__ static void barrier_init(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
  }
  __device__ static void barrier_arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
  }
  /// Arrives, and holds the phase open until TMA has delivered so many bytes.
  __device__ static void barrier_expect(uint32_t barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
  }
  /// Returns once the phase of this parity is over.
  __device__ static void barrier_wait(uint32_t barrier, int parity) {
    asm volatile(
        "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        " @!done bra again;}" ::"r"(barrier),
        "r"(parity)
        : "memory");
  }

  __device__ void load_tile(uint32_t to, uint32_t barrier, bool second, int channel, int x, int y,
                            int z, int n) const {
    load_box(to, barrier, second ? second_input : first_input, channel, x, y, z, n);
  }
  __device__ void load_weights(uint32_t to, uint32_t barrier, int tap, int chunk, int slice) const {
    load_box(to, barrier, weights, 0, 0, tap, chunk, slice);
  }
  __device__ static void load_box(uint32_t to, uint32_t barrier, const CUtensorMap* map,
                                  int channel, int x, int y, int z, int n) {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(to),
        "l"(map), "r"(barrier), "r"(channel), "r"(x), "r"(y), "r"(z), "r"(n)
        : "memory");
  }

  __device__ static void mma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

  template <class Accumulators>
  __device__ static void mma_finish(Accumulators& accumulators) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(accumulators);
  }
  /// Keeps the compiler from reading an accumulator before this point.
  __device__ static void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
  template <class Part, int N>
  __device__ static void pin(Part (&accumulators)[N]) {
#pragma unroll
    for (Part& part : accumulators) pin(part);
  }

  // `accumulators += A * B` for a 64 x 16 A and a 16 x N B; a thread holds N / 2 of them.
  // clang-format off
#define DTUNET_SUMS_4(i) "+f"(accumulators[i]), "+f"(accumulators[(i) + 1]), "+f"(accumulators[(i) + 2]), "+f"(accumulators[(i) + 3])
#define DTUNET_SUMS_12(i) DTUNET_SUMS_4(i), DTUNET_SUMS_4((i) + 4), DTUNET_SUMS_4((i) + 8)
#define DTUNET_SUMS_16(i) DTUNET_SUMS_12(i), DTUNET_SUMS_4((i) + 12)
#define DTUNET_FIRST_12 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11"
#define DTUNET_FIRST_16 DTUNET_FIRST_12 ",%12,%13,%14,%15"
#define DTUNET_FIRST_24 DTUNET_FIRST_16 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define DTUNET_FIRST_32 DTUNET_FIRST_24 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define DTUNET_FIRST_48 DTUNET_FIRST_32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define DTUNET_FIRST_64 DTUNET_FIRST_48 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
  __device__ static void mma(float (&accumulators)[12], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n24k16.f32.bf16.bf16 {" DTUNET_FIRST_12 "}, %12, %13, 1, 1, 1, 0, 0;"
                 : DTUNET_SUMS_12(0) : "l"(a), "l"(b));
  }
  __device__ static void mma(float (&accumulators)[16], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16 {" DTUNET_FIRST_16 "}, %16, %17, 1, 1, 1, 0, 0;"
                 : DTUNET_SUMS_16(0) : "l"(a), "l"(b));
  }
  template <int Transposed = 0>
  __device__ static void mma(float (&accumulators)[24], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n48k16.f32.bf16.bf16 {" DTUNET_FIRST_24 "}, %24, %25, 1, 1, 1, %26, %26;"
                 : DTUNET_SUMS_12(0), DTUNET_SUMS_12(12) : "l"(a), "l"(b), "n"(Transposed));
  }
  __device__ static void mma(float (&accumulators)[32], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {" DTUNET_FIRST_32 "}, %32, %33, 1, 1, 1, 0, 0;"
                 : DTUNET_SUMS_16(0), DTUNET_SUMS_16(16) : "l"(a), "l"(b));
  }
  template <int Transposed = 0>
  __device__ static void mma(float (&accumulators)[48], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n96k16.f32.bf16.bf16 {" DTUNET_FIRST_48 "}, %48, %49, 1, 1, 1, %50, %50;"
                 : DTUNET_SUMS_12(0), DTUNET_SUMS_12(12), DTUNET_SUMS_12(24), DTUNET_SUMS_12(36) : "l"(a), "l"(b), "n"(Transposed));
  }
  __device__ static void mma(float (&accumulators)[64], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" DTUNET_FIRST_64 "}, %64, %65, 1, 1, 1, 0, 0;"
                 : DTUNET_SUMS_16(0), DTUNET_SUMS_16(16), DTUNET_SUMS_16(32), DTUNET_SUMS_16(48) : "l"(a), "l"(b));
  }
  // clang-format on

  /// For operands in which M and N run fastest, and not K.
  template <int N>
  __device__ static void mma_transposed(float (&accumulators)[N], uint64_t a, uint64_t b) {
    mma<1>(accumulators, a, b);
  }
};

}  // namespace dtunet::kernels::hopper
