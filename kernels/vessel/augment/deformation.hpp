#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// A place or a direction in a volume [D, H, W], in voxels.
using Position = std::array<float, 3>;

/// A smooth, invertible map of a volume onto itself: a few plane waves of displacement. It is small
/// enough to travel as a kernel's argument, and as cheap between voxels as on them.
class Deformation {
 public:
  /// Moves voxels by `size` in the root mean square, and less near the volume's faces.
  Deformation(Extent volume, float size, uint64_t key);

  Extent volume() const { return volume_; }
  /// No voxel moves farther along each axis.
  Extent reach() const;

  /// Where the deformed volume's `at` comes from.
  DTUNET_HD Position source_of(const Position& at) const {
    Position shift{};
    DTUNET_UNROLL
    for (int i = 0; i < kWaves; ++i) {
      const Wave& wave = waves_[i];
      const float height = ripple(wave.phase + wave.frequency[0] * at[0] +
                                  wave.frequency[1] * at[1] + wave.frequency[2] * at[2]);
      DTUNET_UNROLL
      for (int axis = 0; axis < 3; ++axis) shift[axis] += height * wave.amplitude[axis];
    }
    Position source{};
    DTUNET_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      // Nothing crosses a face, so a thin volume keeps its slices and padding stays padding.
      const float depth = std::min(at[axis], last_[axis] - at[axis]) * fading_[axis];
      const float inside = std::min(std::max(depth, 0.0F), 1.0F);
      source[axis] = at[axis] + shift[axis] * inside * (2 - inside);
    }
    return source;
  }

  /// The inverse. The shift changes more slowly than the position, so this iteration converges.
  DTUNET_HD Position destination_of(const Position& source) const {
    constexpr int kMostRounds = 32;
    constexpr float kTolerance = 0.02F;
    Position at = source;
    for (int round = 0; round < kMostRounds; ++round) {
      const Position found = source_of(at);
      float error = 0;
      DTUNET_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        at[axis] += source[axis] - found[axis];
        error += std::abs(source[axis] - found[axis]);
      }
      if (error < kTolerance) break;
    }
    return at;
  }

 private:
  static constexpr int kWaves = 4;

  struct Wave {
    Position frequency;  // periods a voxel
    float phase;
    Position amplitude;
  };

  /// Two parabolas a period: nearly a sine, at a fraction of its cost.
  DTUNET_HD static float ripple(float periods) {
    const float t = periods - std::rint(periods);
    return t * (8 - 16 * std::abs(t));
  }

  float most_shift(int axis) const;

  std::array<Wave, kWaves> waves_{};
  Position last_{};    // the far faces
  Position fading_{};  // one over the depth at which the shift has its full size
  Extent volume_;
};

}  // namespace dtunet::kernels
