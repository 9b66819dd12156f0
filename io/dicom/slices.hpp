#pragma once

#include "io/dicom/image.hpp"
#include "io/volume/volume_header.hpp"

namespace dtunet::io::dicom {

struct Slice {
  Vector position;  // of its first pixel
  int number;       // of its file in the series, or 0
  VoxelFormat format;
  const std::byte* pixels;
};

/// Parallel slices, each at its own place.
struct Stack {
  int64_t columns = 0;
  int64_t rows = 0;
  Vector across;  // from one pixel to the next
  Vector down;
  std::vector<Slice> slices;

  Vector normal() const { return across.cross(down).normalized(); }
};

/// Along their normal.
void sort(Stack& stack);

/// Fails if some of the sorted slices are missing, or two lie in one place.
void check(const Stack& stack);
[[noreturn]] void fail_for_repeated_slices();

/// The f32 volume of sorted slices. If the gantry was tilted or their spacing is uneven, they are
/// interpolated onto an even grid at right angles; else every pixel stays as it is.
VolumeHeader assemble(const Stack& stack);

}  // namespace dtunet::io::dicom
