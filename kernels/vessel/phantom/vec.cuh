#pragma once

#include <cmath>

#include "tensor/host_device.hpp"

namespace dtunet::kernels {

/// A place or a direction in a phantom, in millimetres from the first voxel's centre. `x` runs
/// along a tensor's last axis.
struct Vec {
  float x = 0;
  float y = 0;
  float z = 0;

  DTUNET_HD Vec operator+(Vec b) const { return {x + b.x, y + b.y, z + b.z}; }
  DTUNET_HD Vec operator-(Vec b) const { return {x - b.x, y - b.y, z - b.z}; }
  DTUNET_HD Vec operator*(Vec b) const { return {x * b.x, y * b.y, z * b.z}; }
  DTUNET_HD Vec operator/(Vec b) const { return {x / b.x, y / b.y, z / b.z}; }
  DTUNET_HD Vec operator*(float factor) const { return {x * factor, y * factor, z * factor}; }

  DTUNET_HD float dot(Vec b) const { return x * b.x + y * b.y + z * b.z; }
  DTUNET_HD float norm() const { return std::sqrt(dot(*this)); }
  /// Zero stays zero.
  DTUNET_HD Vec unit() const { return *this * (1 / (norm() + 1e-12F)); }
  /// Less its part along the unit vector `axis`.
  DTUNET_HD Vec across(Vec axis) const { return *this - axis * dot(axis); }
};

DTUNET_HD float clamped(float value, float least = 0, float most = 1) {
  return value < least ? least : value > most ? most : value;
}

DTUNET_HD float mix(float from, float to, float share) { return from + (to - from) * share; }

/// From 0 to 1 without a corner.
DTUNET_HD float ease(float t) { return t * t * (3 - 2 * t); }

}  // namespace dtunet::kernels
