#pragma once

// Winograd's F(4x4, 3x3) in the plane, in fp32: 36 products for 16 voxels instead of 144. The three
// depth taps are summed directly, so one broadcast input serves three multiply-adds. A lane is a
// channel, and the unit of work is a brick: one tile of several planes.

#include <algorithm>
#include <array>

#include <immintrin.h>

#include "kernels/conv/convolution.hpp"
#include "kernels/device/for_each.cuh"

namespace dtunet::kernels::avx2 {

constexpr int kLanes = 8;
constexpr int kTile = 4;
constexpr int kSide = 6;  // of a transformed tile
constexpr int kPoints = kSide * kSide;

inline int64_t vectors_of(int64_t channels) { return ceil_div<int64_t>(channels, kLanes); }

inline __m256i first_lanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// The polynomials are evaluated at 0, +-a, +-b and infinity. These points round about three times
// less than the usual 1 and 2.
constexpr float kA = 0.70710678F;
constexpr float kB = 1.41421356F;

/// Each transforms one line in place, from its first `kFrom` values to its first `kTo`.
using Line = __m256[kSide];

/// B^T d.
struct InputTransform {
  static constexpr int kFrom = kSide, kTo = kSide;
  static void apply(Line& d) {
    const __m256 even_a = d[4] - 2.0F * d[2];
    const __m256 odd_a = d[3] - 2.0F * d[1];
    const __m256 even_b = d[4] - 0.5F * d[2];
    const __m256 odd_b = d[3] - 0.5F * d[1];
    d[0] = d[0] + d[4] - 2.5F * d[2];
    d[5] = d[1] + d[5] - 2.5F * d[3];
    d[1] = even_a + kA * odd_a;
    d[2] = even_a - kA * odd_a;
    d[3] = even_b + kB * odd_b;
    d[4] = even_b - kB * odd_b;
  }
};

/// A^T m.
struct OutputTransform {
  static constexpr int kFrom = kSide, kTo = kTile;
  static void apply(Line& m) {
    const __m256 even_a = m[1] + m[2];
    const __m256 odd_a = (m[1] - m[2]) * kA;
    const __m256 even_b = m[3] + m[4];
    const __m256 odd_b = (m[3] - m[4]) * kB;
    m[0] = m[0] + even_a + even_b;
    m[1] = odd_a + odd_b;
    m[2] = 0.5F * even_a + 2.0F * even_b;
    m[3] = m[5] + 0.5F * odd_a + 2.0F * odd_b;
  }
};

/// A y, the adjoint of that, for the output's gradient.
struct OutputGradientTransform {
  static constexpr int kFrom = kTile, kTo = kSide;
  static void apply(Line& y) {
    const __m256 even_a = y[0] + 0.5F * y[2];
    const __m256 odd_a = y[1] + 0.5F * y[3];
    const __m256 even_b = y[0] + 2.0F * y[2];
    const __m256 odd_b = y[1] + 2.0F * y[3];
    y[5] = y[3];
    y[1] = even_a + kA * odd_a;
    y[2] = even_a - kA * odd_a;
    y[3] = even_b + kB * odd_b;
    y[4] = even_b - kB * odd_b;
  }
};

/// G g.
struct FilterTransform {
  static constexpr int kFrom = 3, kTo = kSide;
  static void apply(Line& g) {
    const __m256 even_a = (g[0] + 0.5F * g[2]) * (-2.0F / 3);
    const __m256 odd_a = g[1] * (-2 * kA / 3);
    const __m256 even_b = (g[0] + 2.0F * g[2]) * (1.0F / 6);
    const __m256 odd_b = g[1] * (kB / 6);
    g[5] = g[2];
    g[1] = even_a + odd_a;
    g[2] = even_a - odd_a;
    g[3] = even_b + odd_b;
    g[4] = even_b - odd_b;
  }
};

/// G^T u, the adjoint of that, for the filter's gradient.
struct FilterGradientTransform {
  static constexpr int kFrom = kSide, kTo = 3;
  static void apply(Line& u) {
    const __m256 even_a = (u[1] + u[2]) * (-2.0F / 3);
    const __m256 even_b = (u[3] + u[4]) * (1.0F / 6);
    u[0] = u[0] + even_a + even_b;
    u[1] = (u[1] - u[2]) * (-2 * kA / 3) + (u[3] - u[4]) * (kB / 6);
    u[2] = u[5] + 0.5F * even_a + 2.0F * even_b;
  }
};

/// Transforms the columns of the tile `load(row, column)` and then its rows, and hands each result
/// to `store(row, column, value)`.
template <class Transform, class Load, class Store>
[[gnu::always_inline]] inline void transform_tile(Load load, Store store) {
  __m256 columns[Transform::kFrom][kSide];
#pragma GCC unroll 6
  for (int x = 0; x < Transform::kFrom; ++x) {
#pragma GCC unroll 6
    for (int y = 0; y < Transform::kFrom; ++y) columns[x][y] = load(y, x);
    Transform::apply(columns[x]);
  }
#pragma GCC unroll 6
  for (int y = 0; y < Transform::kTo; ++y) {
    Line row;
#pragma GCC unroll 6
    for (int x = 0; x < Transform::kFrom; ++x) row[x] = columns[x][y];
    Transform::apply(row);
#pragma GCC unroll 6
    for (int x = 0; x < Transform::kTo; ++x) store(y, x, row[x]);
  }
}

struct Activations {
  const float* values;
  int64_t channels;
};

/// The sample and the first voxel of a brick.
struct Brick {
  int64_t n, z, y, x;
};

/// A batch as bricks of `Depth` planes, numbered along the width first.
template <int Depth>
struct Bricks {
  Bricks(int64_t batch, Extent volume)
      : sizes{batch, ceil_div<int64_t>(volume.d, Depth), ceil_div<int64_t>(volume.h, kTile),
              ceil_div<int64_t>(volume.w, kTile)} {}

  int64_t count() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }
  Brick operator[](int64_t number) const {
    const auto [n, z, y, x] = detail::unflatten(number, sizes);
    return {n, z * Depth, y * kTile, x * kTile};
  }

  detail::Indices<4> sizes;
};

/// Calls `body` with the depth of brick, as a constant, that wastes the fewest planes. Twelve
/// accumulators, three weights and a broadcast fill the registers.
template <class Body>
void with_brick_depth(int64_t planes, Body body) {
  const auto cost = [=](int depth) { return ceil_div<int64_t>(planes, depth) * (depth + 1); };
  const int best = std::min({12, 10, 8, 6}, [&](int a, int b) { return cost(a) < cost(b); });
  if (best == 12) return body(std::integral_constant<int, 12>());
  if (best == 10) return body(std::integral_constant<int, 10>());
  if (best == 8) return body(std::integral_constant<int, 8>());
  body(std::integral_constant<int, 6>());
}

/// Eight channels of a transformed brick.
template <int Planes>
struct Transformed {
  __m256 at[kPoints][Planes + 1];  // the spare plane keeps the points out of one cache set
};

/// Transforms the channels from `channel` on of `Planes` tiles that start at `first`. What lies
/// outside the volume is zero.
template <class Transform, int Planes>
[[gnu::flatten]] void transform_brick(Activations from, Extent extent, Brick first, int64_t channel,
                                      Transformed<Planes>& to) {
  constexpr int kFrom = Transform::kFrom;
  const int64_t step = from.channels;
  const int64_t row = extent.w * step;
  const __m256i lanes = first_lanes(step - channel);
  __m256i masks[kFrom][kFrom];
  for (int y = 0; y < kFrom; ++y) {
    for (int x = 0; x < kFrom; ++x)
      masks[y][x] = extent.contains(0, first.y + y, first.x + x) ? lanes : _mm256_setzero_si256();
  }
  for (int z = 0; z < Planes; ++z) {
    if (!extent.contains(first.z + z, 0, 0)) {
      for (auto& point : to.at) point[z] = _mm256_setzero_ps();
      continue;
    }
    const float* corner =
        from.values + extent.offset(first.n, first.z + z, first.y, first.x) * step + channel;
    // A brick reads more rows at once than the processor's prefetchers follow.
    for (int y = 0; y < kFrom; ++y) {
      const float* next = corner + y * row + kFrom * step + (kTile - 1) * channel;
      _mm_prefetch(next, _MM_HINT_T1);
      _mm_prefetch(next + 2 * kLanes, _MM_HINT_T1);
    }
    transform_tile<Transform>(
        [&](int y, int x) { return _mm256_maskload_ps(corner + y * row + x * step, masks[y][x]); },
        [&](int y, int x, __m256 value) { to.at[y * kSide + x][z] = value; });
  }
}

/// In place and in the order written. With the intrinsic, g++ reorders the products and spills
/// sums when all sixteen registers are in use.
[[gnu::always_inline]] inline void multiply_add(__m256& sum, __m256 a, __m256 b) {
  __m256 in_register = sum;
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(in_register) : "x"(a), "x"(b));
  sum = in_register;
}

inline __m256 leaky_relu(__m256 x, float slope) { return _mm256_blendv_ps(x, x * slope, x); }

/// A masked store is slow on AMD's processors.
inline void store_lanes(float* to, __m256 value, int64_t count) {
  if (count >= kLanes) return _mm256_storeu_ps(to, value);
  if (count == kLanes / 2) return _mm_storeu_ps(to, _mm256_castps256_ps128(value));
  _mm256_maskstore_ps(to, first_lanes(count), value);
}

}  // namespace dtunet::kernels::avx2
