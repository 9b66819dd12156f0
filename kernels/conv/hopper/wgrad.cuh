#pragma once

// The weight gradient of a narrow convolution on Hopper's tensor cores. docs/hopper.md explains it.
//
// wgmma's K runs over 16 voxels along the width. M is two (depth, height) taps of 32 inputs, or
// four of 16, and N the three width taps of as many outputs. Both are strides in a descriptor, so
// nothing is copied.

#include "kernels/conv/hopper/gradient_plan.hpp"
#include "kernels/conv/hopper/operands.cuh"
#include "kernels/conv/hopper/tma_pipeline.cuh"

namespace dtunet::kernels::hopper {

template <class Machine, int Channels, int Stride>
class Wgrad {
 public:
  DTUNET_DEVICE Wgrad(Machine& machine, const GradientPlan& plan, float* shares)
      : machine_(machine),
        plan_(plan),
        shares_(shares),
        pipeline_(machine, kStages * kStageBytes),
        group_(machine.warpgroup()),
        lane_(machine.thread() % 32),
        first_input_(machine.slice() % plan.chunks * Channels),
        first_output_(machine.slice() / plan.chunks * Channels) {}

  DTUNET_DEVICE void operator()() {
    pipeline_.set_up(4 * brick().groups());
    if (group_ < brick().groups()) {
      consume();
    } else if (lane_ == 0) {
      produce();
    }
  }

 private:
  DTUNET_DEVICE static constexpr Brick brick() { return {Channels, Stride}; }
  static_assert(Brick{Channels, Stride}.shared_bytes() <= kMostSharedBytes);

  static constexpr int kStages = Brick{Channels, Stride}.stages();
  static constexpr int kStageBytes = Brick{Channels, Stride}.bytes();
  static constexpr int kVoxel = 2 * Channels;  // bytes
  static constexpr int kSums = 3 * Channels / 2;

  DTUNET_DEVICE uint32_t input_at() const { return pipeline_.stage(); }
  DTUNET_DEVICE uint32_t gradient_at() const { return input_at() + brick().input_box().bytes(); }

  DTUNET_DEVICE void produce() {
    for (int index = machine_.block(); index < plan_.bricks; index += machine_.blocks()) {
      const int x = index % plan_.across * Brick::kWidth;
      const int y = index / plan_.across % plan_.down * Brick::kHeight;
      const int z = index / plan_.across / plan_.down % plan_.deep * brick().depth();
      const int n = index / plan_.across / plan_.down / plan_.deep;
      pipeline_.fill(kStageBytes, [&](uint32_t full) {
        machine_.load_tile(input_at(), full, false, first_input_, x, Stride * y - 1, Stride * z - 1,
                           n);
        machine_.load_tile(gradient_at(), full, true, first_output_, x - 1, y, z, n);
      });
    }
  }

  /// Bytes from the input's corner to a row along the width.
  DTUNET_DEVICE static constexpr int input_row(int z, int y) {
    return (z * brick().input_box().height + y) * Brick::kWidth * kVoxel;
  }

  /// M has room for taps that do not exist, which are not stored: a tenth with 32 channels, and a
  /// fourth along the height with 16.
  DTUNET_DEVICE void consume() {
    const int tap = brick().taps_in_group() * group_;
    const int next_tap = std::min(tap + 1, 8);
    const int first = input_row(tap / 3, tap % 3);
    const int second = input_row(next_tap / 3, next_tap % 3);
    float accumulators[kSums] = {};
    for (int index = machine_.block(); index < plan_.bricks; index += machine_.blocks()) {
      const uint64_t a = matrix_descriptor(input_at() + first, second - first, 8 * kVoxel, kVoxel);
      const uint64_t b = matrix_descriptor(gradient_at(), kVoxel, 8 * kVoxel, kVoxel);
      pipeline_.drain(accumulators, [&] {
        DTUNET_UNROLL
        for (int row = 0; row < brick().depth() * Brick::kHeight; ++row) {
          machine_.mma_transposed(
              accumulators, a + Stride * input_row(row / Brick::kHeight, row % Brick::kHeight) / 16,
              b + row * brick().gradient_box().width * kVoxel / 16);
        }
      });
    }
    store(accumulators);
  }

  /// Eight lanes hold neighbouring inputs, so every store fills whole sectors.
  DTUNET_DEVICE void store(const float (&accumulators)[kSums]) const {
    const int row = machine_.thread() / 32 % 4 * 16;
    const int tap = brick().taps_in_group() * group_ + row / Channels;
    if (tap == 9 || row / Channels == brick().taps_in_group()) return;
    float* share = shares_ + int64_t{machine_.block()} * plan_.outputs * kTaps * plan_.inputs;
    DTUNET_UNROLL
    for (int i = 0; i < kSums; ++i) {
      const int channel = first_input_ + row % Channels + i / 2 % 2 * 8 + lane_ / 4;
      const bool odd = Stride == 2 && channel >= plan_.inputs;
      const int input = odd ? channel - plan_.inputs : channel;
      const int output = first_output_ + i / 4 * 8 % Channels + lane_ % 4 * 2 + i % 2;
      const int shift = 2 - i / 4 * 8 / Channels;  // moving the gradient forward moves the tap back
      // At stride 2, output i meets voxels 2i - 1 to 2i + 1: three of the six in these pairs.
      const int kw = Stride == 1 ? shift : 2 * shift + int{odd} - 1;
      if (input < plan_.inputs && output < plan_.outputs && kw >= 0 && kw < 3)
        share[(output * kTaps + 3 * tap + kw) * plan_.inputs + input] = accumulators[i];
    }
  }

  Machine& machine_;
  const GradientPlan& plan_;
  float* const shares_;
  TmaPipeline<Machine, kStages, kStageBytes> pipeline_;
  const int group_;
  const int lane_;
  const int first_input_;
  const int first_output_;
};

}  // namespace dtunet::kernels::hopper
