#pragma once

// A weight gradient as matrix products that sum over tiles. A scheme spreads a tile of the input
// and a tile of the output's gradient over points, and makes a plane's nine taps of the points'
// sums.

#include "kernels/conv/avx512/schemes.hpp"

namespace dtunet::kernels::avx512 {

/// The adjoint of `Winograd` in its weights: G^T [(A dy A^T) * (B^T x B)] G.
struct WinogradGradient {
  static constexpr int kStride = 1;

  struct Input {
    static constexpr int kStep = 2;    // voxels from tile to tile
    static constexpr int kBefore = 1;  // voxels that the first tile starts outside the plane
    static constexpr int kVoxels = 4;  // along a side of a tile
    static constexpr int kSide = 4;    // points along a side
    DTUNET_AVX512 static void spread(__m512 (&line)[kSide]) { Winograd::spread(line); }
  };

  struct Output {
    static constexpr int kStep = 2;
    static constexpr int kBefore = 0;
    static constexpr int kVoxels = 2;
    static constexpr int kSide = 4;
    DTUNET_AVX512 static void spread(__m512 (&line)[kSide]) {
      line[3] = -line[1];
      line[2] = line[0] - line[1];
      line[1] = line[0] + line[1];
    }
  };

  /// From a line of points to three taps, in place.
  DTUNET_AVX512 static void to_taps(__m512 (&m)[Input::kSide]) {
    const __m512 mean = (m[1] + m[2]) * 0.5F;
    m[0] += mean;
    m[1] = (m[1] - m[2]) * 0.5F;
    m[2] = m[3] + mean;
  }
};

/// The direct sum for stride 2: each output voxel meets the nine input voxels around it.
struct HalvingGradient {
  static constexpr int kStride = 2;

  template <int Step, int Side>
  struct Window {
    static constexpr int kStep = Step;
    static constexpr int kBefore = Side / 2;
    static constexpr int kVoxels = Side;
    static constexpr int kSide = Side;
    DTUNET_AVX512 static void spread(__m512 (& /*line*/)[kSide]) {}
  };
  using Input = Window<2, 3>;
  using Output = Window<1, 1>;

  DTUNET_AVX512 static void to_taps(__m512 (& /*line*/)[Input::kSide]) {}
};

}  // namespace dtunet::kernels::avx512
