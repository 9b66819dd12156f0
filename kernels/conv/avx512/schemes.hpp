#pragma once

// A scheme turns a convolution into matrix products. It cuts each input plane into tiles, spreads a
// tile over several panels ("points"), says which panels and weight matrices add up to each result,
// and makes output voxels of the results. engine.cpp drives it along the depth.

#include <array>

#include "kernels/conv/avx512/panels.hpp"
#include "kernels/conv/filter.hpp"

namespace dtunet::kernels::avx512 {

/// Panel `point` of the input plane `plane` steps ahead, times weight matrix `matrix`.
struct Product {
  int plane;
  int point;
  int matrix;
};

/// Winograd's F(2x2, 3x3) in the plane, summed directly over the three depth taps: 48 products
/// for four voxels instead of 108. Transforms run in fp32. Transforming the depth too would save a
/// third more, but the rounding error, 1.8 times a direct sum's here, would grow to 2.3 times.
struct Winograd {
  static constexpr int kStep = 2;      // input voxels from tile to tile
  static constexpr int kSide = 4;      // of a tile; it has a point for each voxel
  static constexpr int kBefore = 1;    // voxels and planes that a tile starts before its outputs
  static constexpr int kPlanes = 3;    // input planes that a step reads
  static constexpr int kResults = 16;  // of a step
  static constexpr int kOutputPlanes = 1;
  static constexpr int kMatrices = 48;
  static constexpr int kMostProducts = 3;

  static int products(int result, std::array<Product, kMostProducts>& list) {
    for (int kd = 0; kd < 3; ++kd) list[kd] = {kd - 1, result, 3 * result + kd};
    return 3;
  }

  /// G g G^T, from the 27 taps.
  DTUNET_AVX512 static void weights(const __m512 (&g)[kTaps], __m512 (&m)[kMatrices]) {
    for (int kd = 0; kd < 3; ++kd) {
      __m512 rows[12];
      for (int kh = 0; kh < 3; ++kh) expand(g + 9 * kd + 3 * kh, 1, rows + 4 * kh, 1);
      for (int column = 0; column < 4; ++column) expand(rows + column, 4, m + 3 * column + kd, 12);
    }
  }

  /// B^T d, applied to a tile's columns and then to its rows.
  DTUNET_AVX512 static void spread(__m512 (&d)[kSide]) {
    const __m512 sum = d[1] + d[2];
    d[0] = d[0] - d[2];
    d[3] = d[1] - d[3];
    d[2] = d[2] - d[1];
    d[1] = sum;
  }

  /// A^T m A, into the first four.
  DTUNET_AVX512 static void to_voxels(__m512 (&m)[kResults]) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) gather(m[i], m[4 + i], m[8 + i], m[12 + i]);
    gather(m[0], m[1], m[2], m[3]);
    gather(m[4], m[5], m[6], m[7]);
    m[2] = m[4];
    m[3] = m[5];
  }

 private:
  DTUNET_AVX512 static void expand(const __m512* g, int g_stride, __m512* to, int stride) {
    const __m512 ends = g[0] + g[2 * g_stride];
    to[0] = g[0];
    to[stride] = (ends + g[g_stride]) * 0.5F;
    to[2 * stride] = (ends - g[g_stride]) * 0.5F;
    to[3 * stride] = g[2 * g_stride];
  }

  DTUNET_AVX512 static void gather(__m512& a, __m512& b, __m512 c, __m512 d) {
    a = a + b + c;
    b = b - c - d;
  }
};

/// The transposed convolution as eight phases of one to eight taps, so that no inserted zero is
/// multiplied. On each axis, output 2i is tap 1 of input i; 2i + 1 is tap 2 of i plus tap 0 of i
/// + 1.
struct Phases {
  static constexpr int kStep = 1;
  static constexpr int kSide = 2;
  static constexpr int kBefore = 0;
  static constexpr int kPlanes = 2;
  static constexpr int kResults = 8;
  static constexpr int kOutputPlanes = 2;
  static constexpr int kMatrices = kTaps;
  static constexpr int kMostProducts = 8;

  /// The bits of `phase` and `shift` are depth, height and width.
  static int products(int phase, std::array<Product, kMostProducts>& list) {
    int count = 0;
    for (int shift = 0; shift < 8; ++shift) {
      if ((shift & ~phase) != 0) continue;
      const auto tap = [&](int bit) { return (phase & bit) == 0 ? 1 : (shift & bit) == 0 ? 2 : 0; };
      list[count++] = {shift / 4, shift % 4, 9 * tap(4) + 3 * tap(2) + tap(1)};
    }
    return count;
  }

  DTUNET_AVX512 static void weights(const __m512 (&g)[kTaps], __m512 (&m)[kMatrices]) {
    std::memcpy(m, g, sizeof m);
  }
  DTUNET_AVX512 static void spread(__m512 (& /*line*/)[kSide]) {}
  DTUNET_AVX512 static void to_voxels(__m512 (& /*results*/)[kResults]) {}
};

}  // namespace dtunet::kernels::avx512
