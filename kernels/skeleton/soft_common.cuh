#pragma once

// What the soft skeleton's forward and backward share: the byte that says where a voxel's minimum
// and maximum came from, and runs of voxels along x.

#include <type_traits>

#include "kernels/device/extent.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"

// For the nested lambdas of a tile's kernel, since Clang's `flatten` reaches only one call deep.
#define DTUNET_INLINED __attribute__((always_inline))

namespace dtunet::kernels::soft {

/// A step along an axis is 0 for none, 1 for -1 and 2 for +1. That is also the order in which
/// equal values win, so a neighbour that was clamped at a face, a copy of the centre, never does.
DTUNET_HD constexpr int step_of(int delta) { return delta == 0 ? 0 : delta < 0 ? 1 : 2; }

/// A voxel's choice is a byte. Its low bits are the argmin over the 7-voxel cross.
constexpr int kCrossBits = 3;
DTUNET_HD constexpr int cross_choice(int dz, int dy, int dx) {
  return dz != 0 ? 4 + step_of(dz) : dy != 0 ? 2 + step_of(dy) : step_of(dx);
}

/// The high bits are the argmax over the 3x3x3 box, or 0 where there is no ridge.
DTUNET_HD constexpr int box_choice(int dz, int dy, int dx) {
  return 1 + 9 * step_of(dy) + 3 * step_of(dz) + step_of(dx);
}

/// As wide as a value, so that a comparison of either selects lanes of the other.
template <class T>
using Choice = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

/// One call works on a tile: a run of voxels along x in this many slices. They share their loads,
/// so six slices are read for four, not twelve.
constexpr int kTileDepth = 4;

/// How far a tile reaches past the ends of a batch, rounded up to keep runs aligned.
inline int64_t margin_of(const Tensor& batch) {
  const Extent size = Extent::of(batch);
  return 64 * ceil_div(kTileDepth * size.h * size.w + size.w + 1, int64_t{64});
}

/// As `Tensor::empty`, with unused room on either side that the backward may read and write.
inline Tensor empty_between_margins(const Shape& shape, DType dtype, const Tensor& batch) {
  const int64_t margin = margin_of(batch);
  const int64_t count = element_count(shape);
  return Tensor::empty({count + 2 * margin}, dtype, batch.device())
      .slice(margin, margin + count)
      .reshape(shape);
}

/// Calls `body` with each of First to Last as a constant, so that arrays stay in registers.
template <int First, int Last, class Body>
DTUNET_HD void unrolled(Body body) {
  body(std::integral_constant<int, First>());
  if constexpr (First < Last) unrolled<First + 1, Last>(body);
}

/// As `Vector::map`, for a formula that changes its arguments or mixes their types.
template <class Formula, class First, class... Rest>
DTUNET_HD void each_lane(Formula formula, First& first, Rest&... rest) {
#ifdef __CUDA_ARCH__
  DTUNET_UNROLL
  for (size_t i = 0; i < std::size(first.at); ++i) formula(first.at[i], rest.at[i]...);
#else
  formula(first.at, rest.at...);
#endif
}

/// By the reciprocal: a GPU's division has a slow path for the tiny numerators that abound here.
template <class V>
DTUNET_HD V quotient(const V& numerator, const V& denominator) {
  return numerator * V::map([](auto d) { return 1 / d; }, denominator);
}

template <class T, int N>
DTUNET_HD void store_run(T* to, const Vector<T, N>& run) {
#ifdef __CUDA_ARCH__
  // In a tile's kernel nvcc splits the plain store into four.
  if constexpr (N == 4)
    return __stwb(reinterpret_cast<float4*>(to), {run[0], run[1], run[2], run[3]});
#endif
  Lanes<T, N>::store(to, run);
}

/// Calls `body(Lanes<T, N>{})` with the widest run that divides a row: 16 bytes on the GPU, so
/// that a warp's accesses are contiguous, and an AVX2 register on the CPU.
template <class Body>
void with_runs(const Tensor& volume, Body body) {
  const int64_t width = Extent::of(volume).w;
  if (volume.dtype() == DType::f64) return body(Lanes<double, 1>{});
  if (width % 8 == 0 && !volume.device().is_cuda()) return body(Lanes<float, 8>{});
  width % 4 == 0 ? body(Lanes<float, 4>{}) : body(Lanes<float, 1>{});
}

}  // namespace dtunet::kernels::soft
