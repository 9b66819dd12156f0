#pragma once

// One thread's share of an AVX-512 convolution: it marches a strip of tiles along the depth and
// keeps their last few planes, already spread into panels, in a ring that stays in its cache.

#include <algorithm>

#include "kernels/conv/avx512/schemes.hpp"
#include "kernels/device/for_each.cuh"

namespace dtunet::kernels::avx512 {

struct Input {
  const BFloat16* values;
  int64_t channels;
};

/// The addresses and sizes of one launch.
struct Work {
  std::array<Input, 2> inputs;  // the second may have no channels
  const BFloat16* weights;      // [slice of outputs][matrix][as in Term]
  const float* bias;
  BFloat16* output;
  float* moments;  // null, or a piece for each plane of each strip
  Extent extent;
  Extent output_extent;
  int64_t outputs;
  Blocks blocks;
  int64_t panels;  // in a strip
  float slope;
};

// Bytes after a thread's scratch that are never touched. Without them a core's prefetcher runs on
// into the next thread's and steals its cache lines, which costs narrow layers up to half their
// speed.
constexpr int64_t kMoat = 256 << 10;

/// A strip's next plane is too far off for the processor to foresee, so each voxel asks for the one
/// behind it. An address outside the tensor does no harm.
inline void prefetch(const BFloat16* address) { _mm_prefetch(address, _MM_HINT_T1); }

/// Reads one block of channels from a few rows. What lies outside the volume is zero.
template <int Rows>
struct ColumnReader {
  const BFloat16* rows[Rows];
  __mmask16 lanes[Rows];
  int64_t channels;
  int64_t width;
  int64_t plane;

  ColumnReader(Input input, Extent extent, int64_t n, int64_t z, int64_t y, int64_t channel)
      : channels(input.channels), width(extent.w), plane(extent.h * extent.w) {
    for (int i = 0; i < Rows; ++i) {
      const bool inside = extent.contains(z, y + i, 0);
      rows[i] = input.values + (inside ? extent.offset(n, z, y + i, 0) * channels : 0) + channel;
      lanes[i] = inside ? first_lanes(channels - channel) : 0;
    }
  }

  DTUNET_AVX512 void read(int64_t x, __m512* column) const {
    const bool inside = x >= 0 && x < width;
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      prefetch(rows[i] + (plane + x) * channels);
      column[i] = inside ? widen(_mm256_maskz_loadu_epi16(lanes[i], rows[i] + x * channels))
                         : _mm512_setzero_ps();
    }
  }
};

template <class Scheme, int Vectors>
class March {
 public:
  static constexpr int kPoints = Scheme::kSide * Scheme::kSide;
  static constexpr int kSlice = Vectors * kLanes;

  static int64_t tiles_in(Extent extent) {
    return ceil_div<int64_t>(extent.h, Scheme::kStep) * ceil_div<int64_t>(extent.w, Scheme::kStep);
  }

  static int64_t strips_in(const Work& work) {
    return ceil_div(tiles_in(work.extent), work.panels * kRows);
  }

  static int64_t scratch_bytes(const Work& work) {
    return Scheme::kPlanes * kPoints * point_bytes(work) + Scheme::kResults * result_bytes(work) +
           kMoat;
  }

  /// For the tiles of sample `n` from `first_tile` on. `scratch` is this thread's.
  March(const Work& work, std::byte* scratch, int64_t n, int64_t first_tile)
      : work_(work),
        ring_(scratch),
        results_(scratch + Scheme::kPlanes * kPoints * point_bytes(work)),
        n_(n),
        first_tile_(first_tile),
        tiles_(std::min(work.panels * kRows, tiles_in(work.extent) - first_tile)),
        across_(ceil_div<int64_t>(work.extent.w, Scheme::kStep)) {}

  /// Computes the outputs of the input planes from `begin` to before `end`.
  DTUNET_AVX512 void operator()(int64_t begin, int64_t end) const {
    int64_t next = std::max<int64_t>(begin - Scheme::kBefore, 0);
    for (int64_t z = begin; z < end; ++z) {
      for (; next < std::min(z - Scheme::kBefore + Scheme::kPlanes, work_.extent.d); ++next)
        spread(next);
      for (int64_t slice = 0; slice * kSlice < work_.outputs; ++slice) {
        multiply_all(z, slice);
        for (Stretch tiles = stretch_from(0); tiles.begin < tiles_;
             tiles = stretch_from(tiles.end)) {
          for (int64_t channel = slice * kSlice; channel < (slice + 1) * kSlice; channel += kLanes)
            work_.moments == nullptr ? store<false>(z, tiles, channel)
                                     : store<true>(z, tiles, channel);
        }
      }
    }
  }

 private:
  // A cache line more than needed, so that a tile's points do not all fall into one set of L1.
  static int64_t point_bytes(const Work& work) {
    return work.panels * work.blocks.count * sizeof(InputBlock) + 64;
  }
  static int64_t result_bytes(const Work& work) { return work.panels * sizeof(Sums) + 64; }

  std::byte* point(int64_t z, int number) const {
    return ring_ + (z % Scheme::kPlanes * kPoints + number) * point_bytes(work_);
  }

  /// Tiles of the strip that lie in one row, and the first one's place in the plane.
  struct Stretch {
    int64_t begin;
    int64_t end;
    int64_t row;
    int64_t column;
  };

  Stretch stretch_from(int64_t tile) const {
    const int64_t column = (first_tile_ + tile) % across_;
    return {tile, std::min(tile + across_ - column, tiles_), (first_tile_ + tile) / across_,
            column};
  }

  DTUNET_AVX512 void spread(int64_t z) const {
    for (Stretch tiles = stretch_from(0); tiles.begin < tiles_; tiles = stretch_from(tiles.end)) {
      auto* block = reinterpret_cast<InputBlock*>(point(z, 0));
      for (const Input input : work_.inputs) {
        for (int64_t channel = 0; channel < input.channels; channel += kLanes)
          spread(z, tiles, input, channel, block++);
      }
    }
  }

  /// Neighbouring tiles overlap, so a column of voxels is loaded and transformed only once.
  DTUNET_AVX512 void spread(int64_t z, Stretch tiles, Input input, int64_t channel,
                            InputBlock* block) const {
    constexpr int kSide = Scheme::kSide;
    constexpr int kShared = kSide - Scheme::kStep;
    const int64_t stride = point_bytes(work_);
    const int64_t blocks = work_.blocks.count;

    const ColumnReader<kSide> reader(input, work_.extent, n_, z,
                                     tiles.row * Scheme::kStep - Scheme::kBefore, channel);

    __m512 columns[kSide][kSide];
    int64_t x = tiles.column * Scheme::kStep - Scheme::kBefore;
#pragma GCC unroll 4
    for (int i = 0; i < kShared; ++i) {
      reader.read(x++, columns[Scheme::kStep + i]);
      Scheme::spread(columns[Scheme::kStep + i]);
    }
    for (auto tile = static_cast<uint64_t>(tiles.begin); tile < static_cast<uint64_t>(tiles.end);
         ++tile) {
#pragma GCC unroll 16
      for (int i = 0; i < kShared * kSide; ++i)
        columns[i / kSide][i % kSide] = columns[Scheme::kStep + i / kSide][i % kSide];
#pragma GCC unroll 4
      for (int i = kShared; i < kSide; ++i) {
        reader.read(x++, columns[i]);
        Scheme::spread(columns[i]);
      }
      auto* to = reinterpret_cast<std::byte*>(block[tile / kRows * blocks].at[tile % kRows]);
#pragma GCC unroll 4
      for (int row = 0; row < kSide; ++row) {
        __m512 line[kSide];
#pragma GCC unroll 4
        for (int i = 0; i < kSide; ++i) line[i] = columns[i][row];
        Scheme::spread(line);
#pragma GCC unroll 4
        for (int i = 0; i < kSide; ++i, to += stride)
          _mm256_store_si256(reinterpret_cast<__m256i*>(to), narrow(line[i]));
      }
    }
  }

  /// Rows beyond the last tile hold whatever was there before; nobody reads their sums.
  DTUNET_AVX512 void multiply_all(int64_t z, int64_t slice) const {
    const int64_t matrix_size = work_.blocks.count * kLanes * kSlice;
    for (int result = 0; result < Scheme::kResults; ++result) {
      std::array<Product, Scheme::kMostProducts> products{};
      std::array<Term, Scheme::kMostProducts> terms{};
      size_t count = 0;
      for (const Product& product :
           std::span(products.data(), Scheme::products(result, products))) {
        if (!work_.extent.contains(z + product.plane, 0, 0)) continue;
        terms[count++] = {
            reinterpret_cast<InputBlock*>(point(z + product.plane, product.point)),
            work_.weights + (slice * Scheme::kMatrices + product.matrix) * matrix_size};
      }
      auto* const sums = reinterpret_cast<Sums*>(results_ + result * result_bytes(work_));
      for (int64_t panel = 0; panel * kRows < tiles_; ++panel) {
        multiply<Vectors>({terms.data(), count}, work_.blocks, sums[panel]);
        for (size_t i = 0; i < count; ++i) terms[i].panel += work_.blocks.count;
      }
    }
  }

  /// Every tile gives 2 x 2 voxels in each of its output planes.
  template <bool Measured>
  DTUNET_AVX512 void store(int64_t z, Stretch tiles, int64_t channel) const {
    const Extent extent = work_.output_extent;
    const int64_t outputs = work_.outputs;
    const int64_t stride = result_bytes(work_) / sizeof(float);
    const __mmask16 lanes = first_lanes(outputs - channel);
    const __m512 bias = work_.bias == nullptr ? _mm512_setzero_ps()
                                              : _mm512_maskz_loadu_ps(lanes, work_.bias + channel);
    const __m512 slope = _mm512_set1_ps(work_.slope);
    const bool second_row = 2 * tiles.row + 1 < extent.h;

    int64_t x = 2 * tiles.column;
    BFloat16* corner = work_.output +
                       extent.offset(n_, z * Scheme::kOutputPlanes, 2 * tiles.row, x) * outputs +
                       channel;
    const float* sums =
        reinterpret_cast<const float*>(results_) + tiles.begin * 2 * kLanes + channel % kSlice;
    __m512 moments[2] = {};
    for (int64_t tile = tiles.begin; tile < tiles.end;
         ++tile, x += 2, corner += 2 * outputs, sums += 2 * kLanes) {
      __m512 values[Scheme::kResults];
#pragma GCC unroll 16
      for (int i = 0; i < Scheme::kResults; ++i) values[i] = _mm512_load_ps(sums + i * stride);
      Scheme::to_voxels(values);
#pragma GCC unroll 8
      for (int i = 0; i < 4 * Scheme::kOutputPlanes; ++i) {
        if ((i / 2 % 2 == 1 && !second_row) || (i % 2 == 1 && x + 1 == extent.w)) continue;
        const __m512 sum = values[i] + bias;
        const __mmask16 negative = _mm512_cmplt_ps_mask(sum, _mm512_setzero_ps());
        const __m256i value = narrow(_mm512_mask_mul_ps(sum, negative, sum, slope));
        BFloat16* to = corner + extent.offset(i / 4, i / 2 % 2, i % 2) * outputs;
        _mm256_mask_storeu_epi16(to, lanes, value);
        if (i % 2 == 0) prefetch(to + extent.offset(Scheme::kOutputPlanes, 0, 0) * outputs);
        moments[0] += widen(value);
        moments[1] += widen(value) * widen(value);
      }
    }
    if constexpr (Measured) {
      const int64_t strip = n_ * strips_in(work_) + first_tile_ / (work_.panels * kRows);
      float* piece = work_.moments + (strip * work_.extent.d + z) * 2 * outputs + channel;
      const __mmask16 begun = tiles.begin == 0 ? 0 : lanes;
      for (int k = 0; k < 2; ++k, piece += outputs)
        _mm512_mask_storeu_ps(piece, lanes, moments[k] + _mm512_maskz_loadu_ps(begun, piece));
    }
  }

  const Work work_;
  std::byte* const ring_;
  std::byte* const results_;
  const int64_t n_;
  const int64_t first_tile_;
  const int64_t tiles_;
  const int64_t across_;
};

}  // namespace dtunet::kernels::avx512
