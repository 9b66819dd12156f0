#pragma once

#include <vector>

#include "kernels/conv/filter.hpp"

// How a convolution is cut up for the kernel of fprop.cuh. Nothing here needs a GPU.
namespace dtunet::kernels::hopper {

constexpr int kTile = 16;      // a block's column of voxels is kTile x kTile
constexpr int kConsumers = 4;  // warpgroups, each with an 8 x 8 quarter of the column
constexpr int kConsumerWarps = 4 * kConsumers;
constexpr int kThreads = kConsumers * 128 + 32;
constexpr int kMostSharedBytes = 227 * 1024;

/// How many pieces cover a size.
inline int pieces(int64_t size, int64_t piece) {
  return static_cast<int>((size + piece - 1) / piece);
}

/// What one TMA load brings. It is swizzled across a voxel's bytes.
struct TileBox {
  int channels, width, height, depth;

  constexpr int bytes() const { return 2 * channels * width * height * depth; }
};

/// An input as TMA sees it. At stride 2, two neighbours along the width count as one voxel of
/// twice the channels, so that the even and the odd voxels of a row each load as a row.
Shape tiled_shape(const ConvolutionProblem& problem, size_t index);

/// The kernel's compile-time sizes, and the layout of shared memory that follows from them:
/// the stages, then the weights, then the barriers.
struct Tiling {
  int chunk;       // input channels in a tile: 16 or 32
  int slice;       // output channels of a block: 8, 16 or 32
  int stride = 1;  // at stride 2, a stage has a tile of even and one of odd voxels

  constexpr bool operator==(const Tiling&) const = default;
  constexpr int voxel_bytes() const { return 2 * chunk; }
  constexpr TileBox box() const {
    return stride == 1 ? TileBox{chunk, kTile + 2, kTile + 2, 1}
                       : TileBox{chunk, kTile + 1, 2 * kTile + 1, 1};
  }
  /// Whole periods of the swizzle, so that every tile starts in the same phase of it.
  constexpr int tile_bytes() const { return (box().bytes() + 511) / 512 * 512; }
  constexpr int stage_bytes() const { return stride * tile_bytes(); }
  /// Input tiles in flight. A narrow slice is through with a tile sooner, and has the room.
  constexpr int stages() const { return slice < 32 && stride == 1 ? 6 : 3; }
  constexpr int weight_bytes_per_chunk() const { return kTaps * chunk * slice * 2; }
  constexpr int weights_at() const { return stages() * stage_bytes(); }
  constexpr int barriers_at(int chunks) const {
    return weights_at() + chunks * weight_bytes_per_chunk();
  }
  constexpr int shared_bytes(int chunks) const { return barriers_at(chunks) + 2 * stages() * 8; }
};

/// Calls `body.operator()<Chunk, Slice, ConvMode, Measured>()` with run-time values turned into
/// constants.
template <class Body>
void with_constants(Tiling tiling, ConvMode mode, bool measured, Body body) {
  const auto try_slice = [&]<int Chunk, int Slice, ConvMode Mode>() {
    if (tiling.chunk != Chunk || tiling.slice != Slice || mode != Mode) return;
    if (!measured) body.template operator()<Chunk, Slice, Mode, false>();
    if constexpr (Mode != ConvMode::transposed) {
      if (measured) body.template operator()<Chunk, Slice, Mode, true>();
    }
  };
  const auto try_chunk = [&]<int Chunk, ConvMode Mode>() {
    try_slice.template operator()<Chunk, 8, Mode>();
    try_slice.template operator()<Chunk, 16, Mode>();
    try_slice.template operator()<Chunk, 32, Mode>();
  };
  try_chunk.template operator()<16, ConvMode::stride1>();
  try_chunk.template operator()<32, ConvMode::stride1>();
  try_chunk.template operator()<16, ConvMode::transposed>();
  try_chunk.template operator()<32, ConvMode::transposed>();
  try_chunk.template operator()<16, ConvMode::stride2>();
}

/// The arguments of one launch. Weights stay in shared memory, so a layer with more input channels
/// than fit there takes several passes, each adding to the output of the one before.
struct Pass {
  const BFloat16* weights;  // of slice 0, from `first_chunk` on
  const float* bias;        // null in all passes but the last
  BFloat16* output;
  float* moments;     // null unless they are wanted, and in all passes but the last
  int batch, depth;   // of the input
  int height, width;  // of the input or the output, whichever is smaller
  int inputs, outputs;
  int run;          // input planes that a block processes at a time
  int first_chunk;  // chunks are counted through both inputs
  int chunks;
  int chunks_of_first_input;
  int all_chunks;
  float slope;
};

struct Plan {
  /// bf16, inputs in multiples of 8 channels (TMA strides are multiples of 16 bytes), and one
  /// output or a multiple of 8. Stride 2 takes one input of even width.
  static bool fits(const ConvolutionProblem& problem);

  Plan(const ConvolutionProblem& to_solve, int multiprocessors);

  /// The weights in the order that the kernel walks them, on the filter's device.
  Tensor pack(const Filter& filter) const;

  /// The kernel sums moments in the registers that a bias and an activation would take.
  bool can_measure(const Tensor& bias) const;
  /// Each warp leaves a piece of every sample.
  Shape moments_shape() const {
    return {problem.batch, int64_t{blocks} * kConsumerWarps, 2, problem.outputs};
  }

  /// The bias and the moments may be absent.
  std::vector<Pass> passes(const Tensor& packed, const Tensor& bias, const Tensor& output,
                           const Tensor& moments) const;

  ConvolutionProblem problem;
  Tiling tiling{};
  int slices = 0;  // the grid is blocks x slices
  int blocks = 0;
  int run = 0;
  int chunks_of_first_input = 0;
  int all_chunks = 0;
};

}  // namespace dtunet::kernels::hopper
