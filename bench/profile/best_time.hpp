#pragma once

#include <algorithm>

#include "bench/cases/steps.hpp"

namespace dtunet::bench {

/// For a roof: whatever disturbs a run only makes it slower.
inline double best_seconds_of(const std::function<Tensor()>& run, Device device, int tries) {
  run();
  double best = seconds_of(run, device);
  while (--tries > 0) best = std::min(best, seconds_of(run, device));
  return best;
}

}  // namespace dtunet::bench
