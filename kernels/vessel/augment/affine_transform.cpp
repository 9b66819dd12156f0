#include "kernels/vessel/augment/affine_transform.hpp"

#include <utility>

namespace dtunet::kernels {

AffineTransform::AffineTransform(const Position& pivot, const Position& angles,
                                 const Position& scales, const Position& spacing)
    : pivot_(pivot) {
  Matrix rotation = kIdentity;
  for (int axis = 0; axis < 3; ++axis) {
    const float cosine = std::cos(angles[axis]);
    const float sine = std::sin(angles[axis]);
    for (int column = 0; column < 3; ++column) {
      float& first = rotation[(axis + 1) % 3][column];
      float& second = rotation[(axis + 2) % 3][column];
      second = sine * std::exchange(first, cosine * first - sine * second) + cosine * second;
    }
  }
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      const float stretch = scales[column] * spacing[column] / spacing[row];
      to_source_[row][column] = rotation[row][column] * stretch;
      to_destination_[column][row] = rotation[row][column] / stretch;
    }
  }
}

Box AffineTransform::source_of(const Box& box) const {
  const auto end = [](int64_t first, int64_t size, bool far) {
    return static_cast<float>(far ? first + size - 1 : first);
  };
  Position least{INFINITY, INFINITY, INFINITY};
  Position most{-INFINITY, -INFINITY, -INFINITY};
  for (int corner = 0; corner < 8; ++corner) {
    const Position source = source_of(Position{end(box.z, box.extent.d, (corner & 4) != 0),
                                               end(box.y, box.extent.h, (corner & 2) != 0),
                                               end(box.x, box.extent.w, (corner & 1) != 0)});
    for (int axis = 0; axis < 3; ++axis) {
      least[axis] = std::min(least[axis], std::floor(source[axis]));
      most[axis] = std::max(most[axis], std::ceil(source[axis]));
    }
  }
  const auto first = [&](int axis) { return static_cast<int64_t>(least[axis]); };
  const auto size = [&](int axis) { return static_cast<int64_t>(most[axis]) - first(axis) + 1; };
  return {first(0), first(1), first(2), {size(0), size(1), size(2)}};
}

}  // namespace dtunet::kernels
