#pragma once

#include "kernels/conv/hopper/plan.hpp"
#include "kernels/device/lanes.cuh"

namespace dtunet::kernels::hopper {

/// The sums of what one thread of the fprop kernel has written to a sample, and of its squares.
template <int Channels>
class Moments {
 public:
  DTUNET_DEVICE void add(const Vector<float, Channels>& values) {
    sums_[0] += values;
    sums_[1] += values * values;
  }

  /// Stores this warp's piece of every sample before `n`: zeros, if it had no part in one.
  template <class Machine>
  DTUNET_DEVICE void move_to(int n, Machine& machine, const Pass& pass, int first_channel) {
    for (; sample_ < n; ++sample_) {
      const int piece =
          (sample_ * machine.blocks() + machine.block()) * kConsumerWarps + machine.thread() / 32;
      DTUNET_UNROLL
      for (int k = 0; k < 2; ++k) {
        // Every fourth lane has the same channels.
        DTUNET_UNROLL
        for (int distance = 4; distance < 32; distance *= 2) {
          DTUNET_UNROLL
          for (int i = 0; i < Channels; ++i)
            sums_[k].at[i] += machine.exchange(sums_[k][i], distance);
        }
        if (machine.thread() % 32 < 4 && first_channel < pass.outputs) {
          Lanes<float, Channels>::store(
              pass.moments + (int64_t{piece} * 2 + k) * pass.outputs + first_channel, sums_[k]);
        }
        sums_[k] = Vector<float, Channels>{};
      }
    }
  }

 private:
  Vector<float, Channels> sums_[2] = {};
  int sample_ = 0;
};

}  // namespace dtunet::kernels::hopper
