#pragma once

// The matrix products under the AVX-512 convolutions, and the layouts that they read.
//
// vdpbf16ps multiplies pairs of bf16 and adds both products to an fp32 lane. A lane is an output
// channel, so weights are stored as [pair of inputs][output][2] and an input pair is broadcast.

#include <array>
#include <cstdint>
#include <span>

#include <immintrin.h>

#include "tensor/bfloat16.hpp"

#define DTUNET_AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16")))

namespace dtunet::kernels::avx512 {

constexpr int kLanes = 16;  // channels in a block, of inputs or of outputs
constexpr int kRows = 16;   // of a panel

/// Sixteen input channels of sixteen rows. A panel is as many of these as the channels take.
struct alignas(64) InputBlock {
  BFloat16 at[kRows][kLanes];
};

/// The sums of one panel for up to two vectors of outputs.
struct alignas(64) Sums {
  float at[kRows][2 * kLanes];
};

/// One of the products that add up to a result.
struct Term {
  const InputBlock* panel;
  const BFloat16* weights;  // [input block][8 pairs][Vectors * 16 outputs][2]
};

/// The blocks of input channels. Each of two inputs is padded to whole ones.
struct Blocks {
  int64_t count = 0;
  std::array<int64_t, 2> half_empty{-1, -1};  // those whose second half is only padding
};

/// Sixteen accumulators, in either shape, cover the instruction's latency on both of its ports.
template <int Vectors>
DTUNET_AVX512 void multiply(std::span<const Term> terms, const Blocks blocks, Sums& result) {
  constexpr int kAtOnce = kRows / Vectors;
  for (int first = 0; first < kRows; first += kAtOnce) {
    __m512 sums[kAtOnce][Vectors];
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) sums[i / Vectors][i % Vectors] = _mm512_setzero_ps();
    for (const Term& term : terms) {
      for (int64_t block = 0; block < blocks.count; ++block) {
        const bool half_empty = block == blocks.half_empty[0] || block == blocks.half_empty[1];
        const BFloat16* weights = term.weights + block * kLanes * kLanes * Vectors;
        const BFloat16* inputs = term.panel[block].at[first];
#pragma GCC unroll 8
        for (int pair = 0; pair < kLanes / 2; ++pair, weights += 2 * kLanes * Vectors) {
          if (pair == kLanes / 4 && half_empty) break;
          __m512bh columns[Vectors];
#pragma GCC unroll 2
          for (int v = 0; v < Vectors; ++v)
            columns[v] = (__m512bh)_mm512_load_si512(weights + 2 * kLanes * v);
#pragma GCC unroll 16
          for (int row = 0; row < kAtOnce; ++row) {
            int32_t both = 0;
            std::memcpy(&both, inputs + row * kLanes + 2 * pair, sizeof both);
            const auto broadcast = (__m512bh)_mm512_set1_epi32(both);
#pragma GCC unroll 2
            for (int v = 0; v < Vectors; ++v)
              sums[row][v] = _mm512_dpbf16_ps(sums[row][v], columns[v], broadcast);
          }
        }
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      _mm512_store_ps(result.at[first + i / Vectors] + i % Vectors * kLanes,
                      sums[i / Vectors][i % Vectors]);
    }
  }
}

/// The first `count` lanes, or all sixteen.
inline __mmask16 first_lanes(int64_t count) { return count >= kLanes ? 0xffff : (1U << count) - 1; }

DTUNET_AVX512 inline __m512 widen(__m256i values) {
  return _mm512_castsi512_ps(
      _mm512_maskz_slli_epi32(0xffff, _mm512_maskz_cvtepu16_epi32(0xffff, values), 16));
}

DTUNET_AVX512 inline __m256i narrow(__m512 values) { return (__m256i)_mm512_cvtneps_pbh(values); }

/// Rounds both to bf16, and makes a pair of each lane's two.
DTUNET_AVX512 inline __m512i pair_up(__m512 first, __m512 second) {
  const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i order = _mm512_add_epi32(_mm512_mullo_epi32(lanes, _mm512_set1_epi32(0x10001)),
                                         _mm512_set1_epi32(kLanes << 16));
  return _mm512_permutexvar_epi16(order, (__m512i)_mm512_cvtne2ps_pbh(second, first));
}

}  // namespace dtunet::kernels::avx512
