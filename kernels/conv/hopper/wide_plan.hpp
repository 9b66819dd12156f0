#pragma once

#include "kernels/conv/hopper/plan.hpp"

// How a convolution is cut up for the kernel of wide.cuh. Nothing here needs a GPU.
namespace dtunet::kernels::hopper {

/// The kernel's compile-time sizes. A stage holds what one depth tap of one chunk needs: a brick of
/// the input, padded in the plane, and then the weights of nine taps. The barriers follow the
/// stages.
struct WideTiling {
  static constexpr int kSide = 8;            // a brick's height and width: wgmma's 64 rows
  static constexpr int kDepth = kConsumers;  // a plane for each warpgroup
  static constexpr int kChunk = 32;          // input channels
  static constexpr int kGroup = 32;          // output channels that four lanes store together

  int slice;  // output channels of a block: 32, 64 or 128

  static constexpr TileBox input_box() { return {kChunk, kSide + 2, kSide + 2, kDepth}; }
  /// A row of three taps.
  constexpr TileBox weight_box() const { return {kChunk, slice, 3, 1}; }

  constexpr int stage_bytes() const { return input_box().bytes() + 3 * weight_box().bytes(); }
  constexpr int stages() const { return kMostSharedBytes / (stage_bytes() + 2 * 8); }
  constexpr int barriers_at() const { return stages() * stage_bytes(); }
  constexpr int shared_bytes() const { return barriers_at() + 2 * stages() * 8; }
};

/// Calls `body.operator()<Slice, ConvMode>()` with run-time values turned into constants.
template <class Body>
void with_constants(WideTiling tiling, ConvMode mode, Body body) {
  if (mode == ConvMode::transposed) return body.template operator()<32, ConvMode::transposed>();
  if (tiling.slice == 32) body.template operator()<32, ConvMode::stride1>();
  if (tiling.slice == 64) body.template operator()<64, ConvMode::stride1>();
  if (tiling.slice == 128) body.template operator()<128, ConvMode::stride1>();
}

/// The grid is blocks x slices, and a block computes its slice of every `blocks`-th brick.
struct WidePlan {
  /// What `Plan::fits`, with several outputs, except at stride 2.
  static bool fits(const ConvolutionProblem& problem);

  WidePlan(const ConvolutionProblem& problem, int multiprocessors);

  /// As TMA sees the packed weights.
  Shape packed_shape() const { return {slices, chunks, kTaps, tiling.slice, WideTiling::kChunk}; }
  Tensor pack(const Filter& filter) const;

  int depth, height, width;  // of the input
  int first_input_channels;
  int outputs;
  float slope;
  int across, down, deep;  // bricks along the width, height and depth
  int bricks;
  int chunks_of_first_input;
  int chunks;  // counted through both inputs
  WideTiling tiling{};
  int slices = 0;
  int blocks = 0;
};

}  // namespace dtunet::kernels::hopper
