#pragma once

#include <array>

#include "kernels/skeleton/soft_common.cuh"

namespace dtunet::kernels::soft {

/// Calls `body(dz)` for a tile's slices. In this order a tile that overhangs the volume needs no
/// branch, since the true last slice overwrites what those past it stored.
template <class Body>
DTUNET_HD void last_slice_first(Body body) {
  unrolled<1, kTileDepth>([&](int from_end) DTUNET_INLINED { body(kTileDepth - from_end); });
}

/// The forward's view of a volume: N voxels along x in each of `kTileDepth` slices. Offsets dz and
/// dy count from the first run. Past a face of the volume, values repeat those on the face.
template <class T, int N>
class Tile {
 public:
  using Values = Vector<T, N>;
  using Choices = Vector<Choice<T>, N>;

  /// A run, and the same run one voxel back and one voxel on.
  struct Row {
    Values back, centre, on;
  };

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

  DTUNET_HD Values load(const T* volume, int dz) const {
    return Lanes<T, N>::load(volume + offset(dz, 0));
  }
  DTUNET_HD Row load_row(const T* volume, int dz, int dy) const {
    return row_at(volume + offset(dz, dy), std::make_index_sequence<N>());
  }

  /// Slices past the last are stored onto the last, so call these from `last_slice_first`.
  DTUNET_HD void store(T* volume, int dz, const Values& values) const {
    store_run(volume + offset(dz, 0), values);
  }
  DTUNET_HD void store(uint8_t* choices, int dz, const Choices& values) const {
    narrow(choices + offset(dz, 0), values, std::make_index_sequence<N>());
  }

 private:
  DTUNET_HD int64_t offset(int dz, int dy) const {
    const int slices = dz < 0 ? least_dz_ : dz > 0 ? std::min(dz, most_dz_) : 0;
    const int rows = dy < 0 ? least_dy_ : dy > 0 ? most_dy_ : 0;
    return first_ + (slices * slice_ + rows * row_);
  }

  template <size_t... Lane>
  DTUNET_HD Row row_at(const T* from, std::index_sequence<Lane...> /*lanes*/) const {
    const T before = from[has_before_ ? -1 : 0];
    const T after = from[has_after_ ? N : N - 1];
    const Values run = Lanes<T, N>::load(from);
    const Values lanes{{T{Lane}...}};
    return {Values::map([=](auto value, auto lane) { return lane == 0 ? before : value; },
                        Values{{run.at[(Lane + N - 1) % N]...}}, lanes),
            run,
            Values::map([=](auto value, auto lane) { return lane == N - 1 ? after : value; },
                        Values{{run.at[(Lane + 1) % N]...}}, lanes)};
  }

  template <size_t... Lane>
  DTUNET_HD static void narrow(uint8_t* to, const Choices& choices,
                               std::index_sequence<Lane...> /*lanes*/) {
#ifdef __CUDA_ARCH__
    struct alignas(N) Bytes {
      uint8_t at[N];
    };
    *reinterpret_cast<Bytes*>(to) = {{static_cast<uint8_t>(choices[Lane])...}};
#else
    typename Vector<uint8_t, sizeof choices>::Native all;
    std::memcpy(&all, &choices, sizeof all);
    const typename Vector<uint8_t, N>::Native bytes{all[Lane * sizeof(Choice<T>)]...};
    std::memcpy(to, &bytes, N);
#endif
  }

  int64_t first_;
  int row_, slice_;
  int least_dz_, most_dz_, least_dy_, most_dy_;
  bool has_before_, has_after_;
};

}  // namespace dtunet::kernels::soft
