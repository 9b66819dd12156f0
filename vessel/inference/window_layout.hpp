#pragma once

#include <cstdint>
#include <vector>

namespace dtunet::vessel {

/// Windows along one axis of a volume. A voxel's weight in a window is the product of the three
/// axes' weights. They are normalized on each axis, so the weights of a voxel's windows sum to 1
/// and no volume of weights is needed.
struct WindowLayout {
  /// With an overlap, the fewest evenly spaced windows that overlap by at least that share, under
  /// Gaussian weights. With none, tiles side by side, of which the last may reach past the end.
  WindowLayout(int64_t length, int64_t window, double overlap);

  std::vector<int64_t> starts;
  std::vector<float> weights;  // [window's number, position in it]
};

}  // namespace dtunet::vessel
