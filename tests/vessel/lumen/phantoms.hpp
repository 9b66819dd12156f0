#pragma once

#include <vector>

#include "io/centerlines/polyline.hpp"

// Synthetic vessels whose lumen is known, and whose scans mislead a threshold.
namespace dtunet::test {

enum class Hardship { none, taper, stenosis, fading, touching, bone, off_centre, oval };

struct LumenPhantomOptions {
  Hardship hardship = Hardship::none;
  double radius = 3;  // in voxels of the mean size, like the blur
  double blur = 0.6;
  double contrast = 300;
  double background = 40;
  double noise = 15;
  io::Point spacing{0.5, 0.5, 0.5};
  uint64_t seed = 0;  // of the vessel's direction and bend, the grid's rotation and the noise

  /// Everything but the hardship at random, within the ranges that docs/lumen.md gives.
  static LumenPhantomOptions drawn(Hardship hardship, uint64_t seed);
};

struct LumenScore {
  double dice = 0;
  double radius_error = 0;  // in voxels: the mean over slabs across the vessel, by their volume
};

/// A bent tube through the whole volume, so that its line leaves at both ends.
struct LumenPhantom {
  explicit LumenPhantom(const LumenPhantomOptions& given);

  LumenScore score(const Tensor& found) const;

  /// What lies above half the height of the line's brightest voxel, and is connected to the line.
  Tensor half_maximum() const;

  LumenPhantomOptions options;
  io::Grid grid;
  Tensor scan;
  Tensor lumen;
  io::Polyline line;

 private:
  std::vector<int> slabs_;  // of each voxel; negative near the ends
};

}  // namespace dtunet::test
