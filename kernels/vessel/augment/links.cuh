#pragma once

// Sampling a line one voxel thin on another grid tears it. So a centerline is carried over as a
// graph: its voxels are moved, and the links between neighbours are drawn again.

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "kernels/device/extent.hpp"
#include "kernels/topology/simple_point.cuh"

namespace dtunet::kernels {

struct Voxel {
  int z, y, x;

  DTUNET_HD Voxel operator+(Voxel other) const { return {z + other.z, y + other.y, x + other.x}; }
  DTUNET_HD Voxel operator-(Voxel other) const { return {z - other.z, y - other.y, x - other.x}; }
  /// Moves to a neighbour that it takes to go this far.
  DTUNET_HD int moves() const { return std::max(std::max(abs(z), abs(y)), abs(x)); }
};

DTUNET_HD Voxel nearest_voxel(float z, float y, float x) {
  return {static_cast<int>(std::floor(z + 0.5F)), static_cast<int>(std::floor(y + 0.5F)),
          static_cast<int>(std::floor(x + 0.5F))};
}

DTUNET_HD Voxel step_to(int neighbour) {
  return {neighbour / 9 - 1, neighbour / 3 % 3 - 1, neighbour % 3 - 1};
}

template <class Line>
DTUNET_HD Neighbours neighbours_on(const Line& line, Voxel voxel) {
  Neighbours found = 0;
  for (int bit = 0; bit < 27; ++bit) found |= Neighbours{line.has(voxel + step_to(bit))} << bit;
  return found & ~kCentre;
}

/// Orders the 13 directions of links, the shorter first.
DTUNET_HD int link_rank(Voxel step) {
  return 16 * (abs(step.z) + abs(step.y) + abs(step.x)) + abs(9 * step.z + 3 * step.y + step.x);
}

/// Whether a link is the longest side of a triangle. Stretched, the triangle would be a loop.
DTUNET_HD bool is_shortcut(Voxel link, Neighbours around) {
  for (; around != 0; around &= around - 1) {
    const Voxel first = step_to(lowest_bit(around));
    const Voxel second = link - first;
    if (second.moves() == 1 && std::max(link_rank(first), link_rank(second)) < link_rank(link)) {
      return true;
    }
  }
  return false;
}

/// Draws a `Line`, which says whether it `has` a voxel and where that is `moved`, into a mask.
/// Threads that meet at a voxel all write the same value.
template <class Line>
struct DrawLinks {
  Line line;
  uint8_t* mask;
  Extent extent;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Voxel voxel{static_cast<int>(z), static_cast<int>(y), static_cast<int>(x)};
    if (!line.has(voxel)) return;
    const Voxel from = line.moved(voxel);
    mark(from);
    const Neighbours around = neighbours_on(line, voxel);
    for (Neighbours earlier = around & (kCentre - 1); earlier != 0; earlier &= earlier - 1) {
      const Voxel link = step_to(lowest_bit(earlier));
      if (!is_shortcut(link, around)) draw(from, line.moved(voxel + link) - from);
    }
  }

  DTUNET_HD void draw(Voxel from, Voxel way) const {
    const int moves = way.moves();
    for (int move = 1; move <= moves; ++move) {
      const float part = static_cast<float>(move) / static_cast<float>(moves);
      mark(from + nearest_voxel(part * static_cast<float>(way.z), part * static_cast<float>(way.y),
                                part * static_cast<float>(way.x)));
    }
  }

  DTUNET_HD void mark(Voxel at) const {
    if (extent.contains(at.z, at.y, at.x)) mask[extent.offset(at.z, at.y, at.x)] = 1;
  }
};

/// A line in a u8 mask.
struct MaskLine {
  const uint8_t* mask;
  Extent extent;

  DTUNET_HD bool has(Voxel at) const {
    return extent.contains(at.z, at.y, at.x) && mask[extent.offset(at.z, at.y, at.x)] != 0;
  }
};

}  // namespace dtunet::kernels
