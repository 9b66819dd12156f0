#include "vessel/inference/window_layout.hpp"

#include <algorithm>
#include <cmath>

namespace dtunet::vessel {

WindowLayout::WindowLayout(int64_t length, int64_t window, double overlap) {
  const auto stride =
      std::max<int64_t>(1, std::llround(static_cast<double>(window) * (1 - overlap)));
  const int64_t slack = std::max<int64_t>(0, length - window);
  const int64_t steps = (slack + stride - 1) / stride;
  for (int64_t i = 0; i <= steps; ++i) {
    starts.push_back(overlap == 0 || steps == 0 ? i * stride
                                                : (2 * i * slack + steps) / (2 * steps));
  }

  // Centred between the middle two voxels of an even window, so that it is its own mirror image.
  const auto bell = [&](int64_t position) {
    const double sigmas =
        static_cast<double>(2 * position - (window - 1)) * 2 / static_cast<double>(window);
    return std::exp(-0.5 * sigmas * sigmas);
  };
  std::vector<double> total(starts.back() + window);
  for (const int64_t start : starts) {
    for (int64_t i = 0; i < window; ++i) total[start + i] += bell(i);
  }
  for (const int64_t start : starts) {
    for (int64_t i = 0; i < window; ++i)
      weights.push_back(static_cast<float>(bell(i) / total[start + i]));
  }
}

}  // namespace dtunet::vessel
