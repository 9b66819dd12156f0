#pragma once

#include "kernels/conv/hopper/plan.hpp"

// How a weight gradient is cut up for the kernel of wgrad.cuh. Nothing here needs a GPU.
namespace dtunet::kernels::hopper {

/// The output voxels and the channels that one stage holds, and the sizes that follow from them.
struct Brick {
  static constexpr int kWidth = 16;
  static constexpr int kHeight = 8;

  int channels;  // of the input and of the output: 16 or 32
  int stride;

  constexpr bool operator==(const Brick&) const = default;
  constexpr int depth() const { return 4 / stride; }

  /// The input is padded for the depth and height taps, and the output's gradient for the width's.
  constexpr TileBox input_box() const {
    return {channels, kWidth, stride * (kHeight - 1) + 3, stride * (depth() - 1) + 3};
  }
  constexpr TileBox gradient_box() const { return {channels, kWidth + 2, kHeight, depth()}; }

  constexpr int bytes() const { return input_box().bytes() + gradient_box().bytes(); }
  constexpr int stages() const { return 64 / channels; }
  constexpr int shared_bytes() const { return stages() * (bytes() + 2 * 8); }

  /// The nine (depth, height) taps are shared out among warpgroups.
  constexpr int taps_in_group() const { return channels == 16 ? 3 : 2; }
  constexpr int groups() const { return (8 + taps_in_group()) / taps_in_group(); }
  constexpr int threads() const { return groups() * 128 + 32; }
};

/// Calls `body.operator()<Channels, Stride>()` with run-time values turned into constants.
template <class Body>
void with_constants(Brick brick, Body body) {
  if (brick == Brick{16, 1}) body.template operator()<16, 1>();
  if (brick == Brick{32, 1}) body.template operator()<32, 1>();
  if (brick == Brick{32, 2}) body.template operator()<32, 2>();
}

/// A slice of the grid is a brick's inputs by its outputs. Each of its blocks sums every
/// `blocks`-th brick into a share of its own.
struct GradientPlan {
  /// For a `stride1` or `stride2` problem of one input.
  static bool fits(const ConvolutionProblem& problem);

  GradientPlan(const ConvolutionProblem& problem, int multiprocessors);

  /// As `add_shares` takes them.
  Shape shares_shape() const { return {blocks, outputs, kTaps, inputs}; }

  int inputs, outputs;
  Brick brick;
  int across, down, deep;  // bricks along the width, height and depth
  int bricks;
  int chunks;  // of the channels of `tiled_shape`
  int slices;
  int blocks;
};

}  // namespace dtunet::kernels::hopper
