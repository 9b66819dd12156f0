#pragma once

#include <algorithm>

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

inline Box with_frame(const Box& box, int64_t margin) {
  const auto [d, h, w] = box.extent;
  return {box.z - margin,
          box.y - margin,
          box.x - margin,
          {d + 2 * margin, h + 2 * margin, w + 2 * margin}};
}

/// The box with a margin on every side, as far as that lies within a volume of `whole`.
inline Box widened(const Box& box, Extent margin, Extent whole) {
  const int64_t z = std::max<int64_t>(box.z - margin.d, 0);
  const int64_t y = std::max<int64_t>(box.y - margin.h, 0);
  const int64_t x = std::max<int64_t>(box.x - margin.w, 0);
  return {z,
          y,
          x,
          {std::min(box.z + box.extent.d + margin.d, whole.d) - z,
           std::min(box.y + box.extent.h + margin.h, whole.h) - y,
           std::min(box.x + box.extent.w + margin.w, whole.w) - x}};
}

}  // namespace dtunet::kernels
