#pragma once

#include "io/volume/grid.hpp"

namespace dtunet::test {

/// A synthetic crop of a CTA: one straight vessel of 1.5 mm radius that crosses it obliquely.
struct Tube {
  Tube(const std::array<int64_t, 3>& size, const io::Point& spacing);

  double mean_mm_from_axis(const Tensor& mask) const;

  io::Grid grid;
  Tensor image;  // in Hounsfield units
  Tensor lumen;

 private:
  double mm_from_axis(int64_t voxel) const;
};

}  // namespace dtunet::test
