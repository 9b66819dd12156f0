#pragma once

// What the soft skeleton's forward and backward share: the voxels that one call works on, and the
// byte in which the forward tells the backward where each minimum and maximum came from.

#include <array>

#include "kernels/extent.hpp"
#include "kernels/for_each.cuh"
#include "kernels/lanes.cuh"

namespace dtunet::kernels::soft {

/// A step along an axis is 0 for none, 1 for back and 2 for on. That is also the order in which
/// equal values win, so a neighbour that was clamped at a face, a copy of the centre, never does.
DTUNET_HD constexpr int step_of(int delta) { return delta == 0 ? 0 : delta < 0 ? 1 : 2; }

/// The low three bits of a choice: the voxel of the cross that held the minimum.
constexpr int kCrossBits = 7;
DTUNET_HD constexpr int cross_choice(int dz, int dy, int dx) {
  return dz != 0 ? 4 + step_of(dz) : dy != 0 ? 2 + step_of(dy) : step_of(dx);
}

/// The high five: the voxel of the box that held the maximum, or 0 where there is no ridge.
constexpr int kBoxBits = 0xF8;
DTUNET_HD constexpr int box_choice(int dz, int dy, int dx) {
  return 8 * (1 + 9 * step_of(dz) + 3 * step_of(dy) + step_of(dx));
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

/// A run of voxels along x, and the same run one voxel back and one voxel on.
template <class V>
struct Row {
  std::array<V, 3> runs;

  DTUNET_HD const V& operator[](int dx) const { return runs[dx + 1]; }
};

template <class T, int N, size_t... Lane>
DTUNET_HD Row<Vector<T, N>> row_of(T before, const Vector<T, N>& run, T after,
                                   std::index_sequence<Lane...> /*lanes*/) {
  using V = Vector<T, N>;
  V back{{run.at[(Lane + N - 1) % N]...}};
  V on{{run.at[(Lane + 1) % N]...}};
  back.at[0] = before;
  on.at[N - 1] = after;
  return {{back, run, on}};
}

/// Slices in a tile. They share their loads: six slices are read for four, not twelve.
constexpr int kTileDepth = 4;

/// N voxels along x in each of `kTileDepth` slices. Offsets dz and dy count from its first run.
template <class T, int N>
class Tile {
 public:
  using Values = Vector<T, N>;
  /// As wide as a value, so that a comparison of either selects lanes of the other.
  using Choice = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  using Choices = Vector<Choice, N>;

  DTUNET_HD Tile(Extent size, int64_t sample, int64_t slab, int64_t y, int64_t run)
      : first_(size.offset(sample, slab * kTileDepth, y, run * N)),
        row_(static_cast<int>(size.w)),
        slice_(static_cast<int>(size.h * size.w)),
        least_dz_(slab > 0 ? -1 : 0),
        most_dz_(static_cast<int>(size.d - 1 - slab * kTileDepth)),
        least_dy_(y > 0 ? -1 : 0),
        most_dy_(y + 1 < size.h ? 1 : 0),
        has_before_(run > 0),
        has_after_((run + 1) * N < size.w) {}

  DTUNET_HD bool has(int dz, int dy = 0) const {
    return (dz < 0 ? dz >= least_dz_ : dz == 0 || dz <= most_dz_) &&
           (dy == 0 || dy == least_dy_ || dy == most_dy_);
  }

  /// Past a face of the volume, values repeat those on the face.
  DTUNET_HD Values load(const T* volume, int dz, int dy = 0) const {
    return Lanes<T, N>::load(volume + offset(dz, dy));
  }
  DTUNET_HD Row<Values> load_row(const T* volume, int dz, int dy) const {
    const T* from = volume + offset(dz, dy);
    const Values run = Lanes<T, N>::load(from);
    return row_of(from[has_before_ ? -1 : 0], run, from[has_after_ ? N : N - 1], EachLane());
  }

  /// Past a face, choices are 0, which points at no neighbour.
  DTUNET_HD Row<Choices> load_row(const uint8_t* choices, int dz, int dy) const {
    const uint8_t* from = choices + offset(dz, dy);
    const Choice kept = has(dz, dy) ? 0xFF : 0;
    const Choice before = from[has_before_ ? -1 : 0] & (has_before_ ? kept : 0);
    const Choice after = from[has_after_ ? N : 0] & (has_after_ ? kept : 0);
    Choices run = widen(from, EachLane());
    each_lane([=](auto& choice) { choice &= kept; }, run);
    return row_of(before, run, after, EachLane());
  }

  DTUNET_HD void store(T* volume, int dz, const Values& values) const {
    if (has(dz)) Lanes<T, N>::store(volume + offset(dz, 0), values);
  }
  DTUNET_HD void store(uint8_t* choices, int dz, const Choices& values) const {
    if (has(dz)) narrow(choices + offset(dz, 0), values, EachLane());
  }

 private:
  using EachLane = std::make_index_sequence<N>;

  DTUNET_HD int64_t offset(int dz, int dy) const {
    const int slices = dz < 0 ? least_dz_ : dz > 0 ? std::min(dz, most_dz_) : 0;
    const int rows = dy < 0 ? least_dy_ : dy > 0 ? most_dy_ : 0;
    return first_ + (slices * slice_ + rows * row_);
  }

#ifdef __CUDA_ARCH__
  struct alignas(N) Bytes {
    uint8_t at[N];
  };

  template <size_t... Lane>
  DTUNET_HD static Choices widen(const uint8_t* from, std::index_sequence<Lane...> /*lanes*/) {
    const Bytes bytes = *reinterpret_cast<const Bytes*>(from);
    return {{bytes.at[Lane]...}};
  }
  template <size_t... Lane>
  DTUNET_HD static void narrow(uint8_t* to, const Choices& choices,
                               std::index_sequence<Lane...> /*lanes*/) {
    *reinterpret_cast<Bytes*>(to) = {{static_cast<uint8_t>(choices[Lane])...}};
  }
#else
  template <size_t... Lane>
  DTUNET_HD static Choices widen(const uint8_t* from, std::index_sequence<Lane...> /*lanes*/) {
    typename Vector<uint8_t, N>::Native bytes;
    std::memcpy(&bytes, from, N);
    return {typename Choices::Native{bytes[Lane]...}};
  }
  template <size_t... Lane>
  DTUNET_HD static void narrow(uint8_t* to, const Choices& choices,
                               std::index_sequence<Lane...> /*lanes*/) {
    typename Vector<uint8_t, sizeof choices>::Native all;
    std::memcpy(&all, &choices, sizeof all);
    const typename Vector<uint8_t, N>::Native bytes{all[Lane * sizeof(Choice)]...};
    std::memcpy(to, &bytes, N);
  }
#endif

  int64_t first_;
  int row_, slice_;
  int least_dz_, most_dz_, least_dy_, most_dy_;
  bool has_before_, has_after_;
};

/// Calls `body(Lanes<T, N>{})` with the widest run that divides a row: 16 bytes on the GPU, so
/// that a warp's accesses are contiguous, and an AVX2 register on the CPU.
template <class Body>
void with_runs(const Tensor& volume, Body body) {
  const int64_t width = Extent::of(volume).w;
  if (volume.dtype() == DType::f64) return body(Lanes<double, 1>{});
  if (width % 8 == 0 && !volume.device().is_cuda()) return body(Lanes<float, 8>{});
  width % 4 == 0 ? body(Lanes<float, 4>{}) : body(Lanes<float, 1>{});
}

template <class T, int N, class Kernel>
struct OnTile {
  Kernel kernel;
  Extent size;

  // Not DTUNET_HD: g++ does not flatten a function that is always inlined, and would call lambdas.
#ifdef __CUDACC__
  __host__ __device__
#endif
      [[gnu::flatten]] void
      operator()(int64_t sample, int64_t slab, int64_t y, int64_t run) const {
    kernel(Tile<T, N>(size, sample, slab, y, run));
  }
};

/// Calls `kernel(tile)` for each tile of a batch like `volume`.
template <template <class, int> class Kernel, class T, int N>
void for_each_tile(KernelInfo info, const Tensor& volume, const Kernel<T, N>& kernel) {
  const Extent size = Extent::of(volume);
  for_each(std::move(info), volume.device(),
           {volume.size(0), ceil_div(size.d, int64_t{kTileDepth}), size.h, size.w / N},
           OnTile<T, N, Kernel<T, N>>{kernel, size});
}

}  // namespace dtunet::kernels::soft
