#pragma once

#include <optional>

#include "vessel/orientation.hpp"

namespace dtunet::vessel {

/// The first two give centerlines. The others are the skeletons that losses differentiate.
enum class Thinning { parallel, lee, soft, euler, boolean };

struct TimedSkeleton {
  Tensor mask;
  double seconds = 0;  ///< without the reordering of axes, which only some methods need
};

/// The skeleton of a mask that is stored on `grid`, in the same order. It does not depend on how
/// the file is laid out, but for Lee's, which does by definition. The differentiable ones run
/// `iterations` times, or else as often as the widest vessel needs.
TimedSkeleton timed_skeleton(const Tensor& mask, const io::Grid& grid, Thinning method,
                             std::optional<int> iterations = {});

inline Tensor skeleton(const Tensor& mask, const io::Grid& grid, Thinning method) {
  return timed_skeleton(mask, grid, method).mask;
}

}  // namespace dtunet::vessel
