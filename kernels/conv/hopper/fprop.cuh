#pragma once

// Implicit GEMM fprop (3x3x3) for few output channels on Hopper's tensor cores. See docs/hopper.md.
//
// A block sweeps a 16 x 16 column along the depth with its weights resident in shared memory. One
// thread feeds it padded planes by TMA; four warpgroups multiply. An input plane contributes to
// three output planes, so the three depth taps sit side by side in wgmma's N, which triples the
// work done for each byte read from shared memory.
//
// `Machine` supplies the instructions: cuda/ptx.cuh on the GPU, a simulator in the tests.

#include "kernels/conv/as_stored.cuh"
#include "kernels/conv/hopper/moments.cuh"
#include "kernels/conv/hopper/operands.cuh"
#include "kernels/conv/hopper/tma_pipeline.cuh"
#include "kernels/device/for_each.cuh"
#include "kernels/device/formulas.cuh"

namespace dtunet::kernels::hopper {

/// If `Measured`, it sums the output's moments and has no bias or activation.
template <class Machine, int Chunk, int Slice, ConvMode Mode, bool Measured>
class Fprop {
 public:
  DTUNET_DEVICE Fprop(Machine& machine, const Pass& pass)
      : machine_(machine),
        pass_(pass),
        pipeline_(machine, tiling().barriers_at(pass.chunks)),
        group_(machine.warpgroup()),
        warp_(machine.thread() / 32 % 4),
        lane_(machine.thread() % 32) {}

  DTUNET_DEVICE void operator()() {
    copy_weights();
    pipeline_.set_up(kConsumerWarps);
    if (group_ == kConsumers) {
      if (lane_ == 0) produce();
    } else {
      consume();
    }
  }

 private:
  static constexpr bool kDoubling = Mode == ConvMode::transposed;
  // A stride-2 convolution strides in the plane. Along the depth it stores every other plane, since
  // it waits for memory and not for the products.
  static constexpr int kStride = Mode == ConvMode::stride2 ? 2 : 1;
  // A transposed convolution writes the four parities of (height, width) one after the other.
  static constexpr int kPhases = kDoubling ? 4 : 1;
  static constexpr int kPerPlane = Slice / 2;  // accumulators: two voxels of Slice / 4 channels
  using Channels = Lanes<BFloat16, Slice / 4>;
  using Accumulators = float[3 * kPerPlane];

  DTUNET_DEVICE static constexpr Tiling tiling() { return {Chunk, Slice, kStride}; }

  /// A run of planes, `begin` to before `end`, of the column whose corner is (y, x).
  struct Item {
    int n, begin, end, y, x;
    DTUNET_DEVICE int first_plane() const { return kDoubling || begin == 0 ? begin : begin - 1; }
    DTUNET_DEVICE int last_plane() const { return kStride == 2 && end % 2 == 0 ? end - 1 : end; }
  };

  DTUNET_DEVICE int item_count() const {
    return pass_.batch * ceil_div(pass_.depth, pass_.run) * ceil_div(pass_.height, kTile) *
           ceil_div(pass_.width, kTile);
  }

  DTUNET_DEVICE Item item_at(int index) const {
    const int across = ceil_div(pass_.width, kTile);
    const int down = ceil_div(pass_.height, kTile);
    const int runs = ceil_div(pass_.depth, pass_.run);
    const int begin = index / across / down % runs * pass_.run;
    return {index / across / down / runs, begin, std::min(begin + pass_.run, pass_.depth),
            index / across % down * kTile, index % across * kTile};
  }

  DTUNET_DEVICE void copy_weights() {
    const int bytes = tiling().weight_bytes_per_chunk();
    const BFloat16* weights =
        pass_.weights + int64_t{machine_.slice()} * pass_.all_chunks * bytes / 2;
    for (int at = 16 * machine_.thread(); at < pass_.chunks * bytes; at += 16 * kThreads) {
      machine_.copy_16_bytes(tiling().weights_at() + at, weights + at / 2);
    }
  }

  /// TMA fills what lies outside the tensor with zeros, so one load brings a tile and its padding.
  DTUNET_DEVICE void produce() {
    for (int index = machine_.block(); index < item_count(); index += machine_.blocks()) {
      const Item item = item_at(index);
      for (int phase = 0; phase < kPhases; ++phase) {
        for (int z = item.first_plane(); z <= item.last_plane() && z < pass_.depth; ++z) {
          for (int c = pass_.first_chunk; c < pass_.first_chunk + pass_.chunks; ++c)
            load_stage(item, z, c);
        }
      }
    }
  }

  DTUNET_DEVICE void load_stage(const Item& item, int z, int chunk) {
    const bool second = chunk >= pass_.chunks_of_first_input;
    const int channel = (second ? chunk - pass_.chunks_of_first_input : chunk) * Chunk;
    pipeline_.fill(kStride * tiling().box().bytes(), [&](uint32_t full) {
      DTUNET_UNROLL
      for (int odd = 0; odd < kStride; ++odd) {
        machine_.load_tile(pipeline_.stage() + odd * tiling().tile_bytes(), full, second,
                           channel + odd * pass_.inputs, item.x - 1, kStride * item.y - 1, z,
                           item.n);
      }
    });
  }

  DTUNET_DEVICE void consume() {
    DTUNET_UNROLL
    for (int i = 0; i < Channels::kCount; ++i) {
      const bool biased = pass_.bias != nullptr && first_channel() + i < pass_.outputs;
      bias_.at[i] = biased ? pass_.bias[first_channel() + i] : 0.0F;
    }
    for (int index = machine_.block(); index < item_count(); index += machine_.blocks()) {
      const Item item = item_at(index);
      if constexpr (Measured) moments_.move_to(item.n, machine_, pass_, first_channel());
      march<0, 0>(item);
      if constexpr (kDoubling) {
        march<0, 1>(item);
        march<1, 0>(item);
        march<1, 1>(item);
      }
    }
    if constexpr (Measured) moments_.move_to(pass_.batch, machine_, pass_, first_channel());
  }

  /// After input plane z the accumulators' thirds belong to output planes z - 1, z and z + 1, and
  /// the first is complete. When transposed, they belong to 2z - 1, 2z and 2z + 1, and the first
  /// two are.
  template <int OddY, int OddX>
  DTUNET_DEVICE void march(const Item& item) {
    constexpr int kDone = (kDoubling ? 2 : 1) * kPerPlane;
    Accumulators accumulators = {};
    for (int z = item.first_plane(); z <= item.last_plane(); ++z) {
      if (z < pass_.depth) multiply_plane<OddY, OddX>(accumulators);
      if (z > item.begin && (z - 1) % kStride == 0)
        store<0>(accumulators, item, kDoubling ? 2 * z - 1 : (z - 1) / kStride, OddY, OddX);
      if (kDoubling && z < item.end) store<1>(accumulators, item, 2 * z, OddY, OddX);
      DTUNET_UNROLL
      for (int i = 0; i < 3 * kPerPlane; ++i)
        accumulators[i] = i + kDone < 3 * kPerPlane ? accumulators[i + kDone] : 0.0F;
    }
  }

  /// Bytes from a stage's start to the input of a tap. At stride 2, output i reads the odd voxel
  /// of pair i - 1 and both voxels of pair i.
  DTUNET_DEVICE static constexpr int offset_of(int dy, int dx) {
    const int column = kStride == 1 ? dx : std::min(dx, 1);
    return (dy * tiling().box().width + column) * tiling().voxel_bytes() +
           (kStride == 2 && dx != 1 ? tiling().tile_bytes() : 0);
  }

  /// The swizzle depends on the shared-memory address alone, so a descriptor may start at any voxel
  /// of the tile: a tap is only an offset, and nothing is copied.
  template <int OddY, int OddX>
  DTUNET_DEVICE void multiply_plane(Accumulators& accumulators) {
    constexpr int kVoxel = tiling().voxel_bytes();
    constexpr int kSteps = Chunk / 16;
    constexpr int kOperand = 3 * Slice * 16 * 2;
    constexpr int kRow = kStride * tiling().box().width * kVoxel;
    const int corner = group_ / 2 * 8 * kRow + group_ % 2 * 8 * kVoxel;
    for (int c = 0; c < pass_.chunks; ++c) {
      const uint64_t a = matrix_descriptor(pipeline_.stage() + corner, 16, kRow, kVoxel);
      const uint64_t b = matrix_descriptor(
          machine_.shared_address() + tiling().weights_at() + c * tiling().weight_bytes_per_chunk(),
          128, 256, 0);
      pipeline_.drain(accumulators, [&] {
        DTUNET_UNROLL
        for (int i = 0; i < 9 * kSteps; ++i) {
          const int dy = shift_of(Mode, i / kSteps / 3, OddY);
          const int dx = shift_of(Mode, i / kSteps % 3, OddX);
          if (dy < 0 || dx < 0) continue;
          machine_.mma(accumulators, a + (offset_of(dy, dx) + i % kSteps * 32) / 16,
                       b + i * kOperand / 16);
        }
      });
    }
  }

  DTUNET_DEVICE int first_channel() const {
    return machine_.slice() * Slice + lane_ % 4 * Channels::kCount;
  }

  template <int Third>
  DTUNET_DEVICE void store(const Accumulators& accumulators, const Item& item, int z, int odd_y,
                           int odd_x) {
    constexpr int kScale = kDoubling ? 2 : 1;
    const int x = item.x + group_ % 2 * 8 + lane_ / 4;
    DTUNET_UNROLL
    for (int row = 0; row < 2; ++row) {
      const int y = item.y + group_ / 2 * 8 + warp_ * 2 + row;
      if (y >= pass_.height || x >= pass_.width || first_channel() >= pass_.outputs) continue;
      const int line =
          (item.n * ceil_div(kScale * pass_.depth, kStride) + z) * kScale * pass_.height +
          kScale * y + odd_y;
      const int voxel = line * kScale * pass_.width + kScale * x + odd_x;
      BFloat16* to = pass_.output + int64_t{voxel} * pass_.outputs + first_channel();
      const float* mine = accumulators + Third * kPerPlane + 2 * row;
      if constexpr (Slice == 8 && !Measured) {
        pass_.outputs == 1 ? epilogue<Lanes<BFloat16, 1>>(mine, to) : epilogue<Channels>(mine, to);
      } else {
        epilogue<Channels>(mine, to);
      }
    }
  }

  /// Epilogue: earlier passes, bias, activation and moments, with the accumulators still in
  /// registers.
  template <class L>
  DTUNET_DEVICE void epilogue(const float* accumulators, BFloat16* to) {
    typename L::Values values{};
    DTUNET_UNROLL
    for (int i = 0; i < L::kCount; ++i) {
      values.at[i] = accumulators[i / 2 * 4 + i % 2];
      if (!Measured) values.at[i] += bias_[i];
    }
    if (pass_.first_chunk > 0) values += L::load(to);
    if constexpr (Measured) moments_.add(as_stored<L>(values));
    L::store(to, Measured ? values : leaky_relu(values, pass_.slope));
  }

  Machine& machine_;
  const Pass& pass_;
  TmaPipeline<Machine, Tiling{Chunk, Slice, kStride}.stages(),
              Tiling{Chunk, Slice, kStride}.stage_bytes()>
      pipeline_;
  const int group_;
  const int warp_;
  const int lane_;
  typename Channels::Values bias_{};
  Moments<Channels::kCount> moments_;
};

}  // namespace dtunet::kernels::hopper
