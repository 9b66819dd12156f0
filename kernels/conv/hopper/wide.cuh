#pragma once

// A 3x3x3 convolution for many channels or small planes on Hopper's tensor cores. docs/hopper.md
// explains it.
//
// It is an implicit GEMM whose rows are a brick of 4 x 8 x 8 voxels, whose columns are a slice of
// the outputs, and whose K runs over chunks of inputs and taps. The weights come by TMA
// with the input, so the accumulators stay in registers however many inputs there are.

#include "kernels/conv/hopper/operands.cuh"
#include "kernels/conv/hopper/tma_pipeline.cuh"
#include "kernels/conv/hopper/wide_plan.hpp"
#include "kernels/device/formulas.cuh"

namespace dtunet::kernels::hopper {

template <class Machine, int Slice, ConvMode Mode>
class Wide {
 public:
  /// The bias may be null.
  DTUNET_DEVICE Wide(Machine& machine, const WidePlan& plan, const float* bias, BFloat16* output)
      : machine_(machine),
        plan_(plan),
        bias_(bias),
        output_(output),
        pipeline_(machine, tiling().barriers_at()),
        group_(machine.warpgroup()) {}

  DTUNET_DEVICE void operator()() {
    pipeline_.set_up(kConsumerWarps);
    if (group_ < kConsumers) {
      for_each_sum([&](Corner corner, int odd_z) { consume(corner, odd_z); });
    } else if (machine_.thread() % 32 == 0) {
      for_each_sum([&](Corner corner, int odd_z) { produce(corner, odd_z); });
    }
  }

 private:
  // If transposed, a brick is summed twice, for the even and for the odd output planes. Each time
  // the four parities of (height, width) have accumulators of their own.
  static constexpr int kScale = Mode == ConvMode::transposed ? 2 : 1;
  using Accumulators = float[kScale * kScale][Slice / 2];

  DTUNET_DEVICE static constexpr WideTiling tiling() { return {Slice}; }
  static constexpr int kStageBytes = WideTiling{Slice}.stage_bytes();
  static constexpr int kInputBytes = WideTiling::input_box().bytes();
  static constexpr int kVoxel = 2 * WideTiling::kChunk;  // bytes, and the swizzle's width
  static constexpr int kRow = WideTiling::input_box().width * kVoxel;
  static constexpr int kPlane = WideTiling::input_box().height * kRow;
  static constexpr int kTap = Slice * kVoxel;  // bytes of its weights
  static_assert(kInputBytes % 512 == 0 && kTap % 512 == 0, "a load starts a period of the swizzle");

  struct Corner {
    int n, z, y, x;
  };

  // The producer and the consumers walk the same two loops, and so agree on what a stage holds.
  template <class Body>
  DTUNET_DEVICE void for_each_sum(Body body) {
    for (int brick = machine_.block(); brick < plan_.bricks; brick += machine_.blocks()) {
      const int layer = brick / plan_.across / plan_.down;
      const Corner corner{layer / plan_.deep, layer % plan_.deep * WideTiling::kDepth,
                          brick / plan_.across % plan_.down * WideTiling::kSide,
                          brick % plan_.across * WideTiling::kSide};
      for (int odd_z = 0; odd_z < kScale; ++odd_z) body(corner, odd_z);
    }
  }

  template <class Body>
  DTUNET_DEVICE void for_each_stage(int odd_z, Body body) {
    for (int step = 0; step < 3 * plan_.chunks; ++step) {
      if (shift_of(Mode, step % 3, odd_z) >= 0) body(step / 3, step % 3);
    }
  }

  DTUNET_DEVICE void produce(Corner corner, int odd_z) {
    for_each_stage(odd_z, [&](int chunk, int kd) {
      const bool second = chunk >= plan_.chunks_of_first_input;
      const int channel =
          (second ? chunk - plan_.chunks_of_first_input : chunk) * WideTiling::kChunk;
      pipeline_.fill(kStageBytes, [&](uint32_t full) {
        machine_.load_tile(pipeline_.stage(), full, second, channel, corner.x - 1, corner.y - 1,
                           corner.z - 1 + shift_of(Mode, kd, odd_z), corner.n);
        DTUNET_UNROLL
        for (int tap = 0; tap < 9; tap += 3) {
          machine_.load_weights(pipeline_.stage() + kInputBytes + tap * kTap, full, 9 * kd + tap,
                                chunk, machine_.slice());
        }
      });
    });
  }

  DTUNET_DEVICE void consume(Corner corner, int odd_z) {
    Accumulators accumulators = {};
    for_each_stage(odd_z, [&](int /*chunk*/, int /*kd*/) { multiply_stage(accumulators); });
    if (corner.z + group_ >= plan_.depth) return;
    DTUNET_UNROLL
    for (int parity = 0; parity < kScale * kScale; ++parity)
      store(accumulators[parity], corner, odd_z, parity / 2, parity % 2);
  }

  /// As in the fprop kernel, a tap of the plane is an offset into the padded input.
  DTUNET_DEVICE void multiply_stage(Accumulators& accumulators) {
    const uint64_t a = matrix_descriptor(pipeline_.stage() + group_ * kPlane, 16, kRow, kVoxel);
    const uint64_t b = matrix_descriptor(pipeline_.stage() + kInputBytes, 16, 8 * kVoxel, kVoxel);
    pipeline_.drain(accumulators, [&] {
      DTUNET_UNROLL
      for (int tap = 0; tap < 9; ++tap) {
        const int odd_y = kScale == 2 && tap / 3 != 1;
        const int odd_x = kScale == 2 && tap % 3 != 1;
        const int offset =
            shift_of(Mode, tap / 3, odd_y) * kRow + shift_of(Mode, tap % 3, odd_x) * kVoxel;
        DTUNET_UNROLL
        for (int k = 0; k < kVoxel; k += 32)
          machine_.mma(accumulators[2 * odd_y + odd_x], a + (offset + k) / 16,
                       b + (tap * kTap + k) / 16);
      }
    });
  }

  /// A thread has two voxels, one above the other, and of each eight channels of every group.
  DTUNET_DEVICE void store(const float (&accumulators)[Slice / 2], Corner corner, int odd_z,
                           int odd_y, int odd_x) const {
    using Channels = Lanes<BFloat16, WideTiling::kGroup / 4>;
    const int lane = machine_.thread() % 32;
    const int x = corner.x + lane / 4;
    const int plane = kScale * (corner.n * plan_.depth + corner.z + group_) + odd_z;
    DTUNET_UNROLL
    for (int column = 0; column < Slice; column += WideTiling::kGroup) {
      const int channel = machine_.slice() * Slice + column + lane % 4 * Channels::kCount;
      if (channel >= plan_.outputs || x >= plan_.width) continue;
      typename Channels::Values bias{};
      DTUNET_UNROLL
      for (int i = 0; i < Channels::kCount; ++i)
        bias.at[i] = bias_ == nullptr ? 0.0F : bias_[channel + i];
      DTUNET_UNROLL
      for (int row = 0; row < 2; ++row) {
        const int y = corner.y + machine_.thread() / 32 % 4 * 2 + row;
        if (y >= plan_.height) continue;
        typename Channels::Values values = bias;
        DTUNET_UNROLL
        for (int i = 0; i < Channels::kCount; ++i)
          values.at[i] += accumulators[column / 2 + i / 2 * 4 + 2 * row + i % 2];
        const int line = kScale * (plane * plan_.height + y) + odd_y;
        const int voxel = kScale * (line * plan_.width + x) + odd_x;
        Channels::store(output_ + int64_t{voxel} * plan_.outputs + channel,
                        leaky_relu(values, plan_.slope));
      }
    }
  }

  Machine& machine_;
  const WidePlan& plan_;
  const float* const bias_;
  BFloat16* const output_;
  TmaPipeline<Machine, WideTiling{Slice}.stages(), kStageBytes> pipeline_;
  const int group_;
};

}  // namespace dtunet::kernels::hopper
