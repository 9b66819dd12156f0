#pragma once

#include <array>
#include <vector>

#include "kernels/vessel/phantom/vec.cuh"

namespace dtunet::kernels {

/// A smooth random function of place, of mean 0 and a deviation near 1. All fields read one
/// periodic table of random numbers, each through a frame of its own.
struct Field {
  static constexpr int kPeriod = 32;
  /// On the host; the device gets a copy.
  static const std::vector<float>& table();

  std::array<Vec, 3> axes{};  // cells a millimetre
  Vec origin{};

  DTUNET_HD float at(const float* values, Vec place) const {
    const Vec cell{origin.x + axes[0].dot(place), origin.y + axes[1].dot(place),
                   origin.z + axes[2].dot(place)};
    const Vec corner{std::floor(cell.x), std::floor(cell.y), std::floor(cell.z)};
    const auto wrapped = [](float index, int step) {
      return (static_cast<int>(index) + step) & (kPeriod - 1);
    };
    const auto along_x = [&](int y, int z) {
      const float* row = values + (wrapped(corner.z, z) * kPeriod + wrapped(corner.y, y)) * kPeriod;
      return mix(row[wrapped(corner.x, 0)], row[wrapped(corner.x, 1)], ease(cell.x - corner.x));
    };
    const auto along_y = [&](int z) {
      return mix(along_x(0, z), along_x(1, z), ease(cell.y - corner.y));
    };
    return mix(along_y(0), along_y(1), ease(cell.z - corner.z));
  }
};

/// A field times a size. It costs nothing while the size is 0.
struct Variation {
  Field field{};
  float size = 0;

  DTUNET_HD float at(const float* values, Vec place) const {
    return size == 0 ? 0 : size * field.at(values, place);
  }
};

}  // namespace dtunet::kernels
