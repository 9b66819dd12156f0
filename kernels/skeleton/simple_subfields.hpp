#pragma once

#include "kernels/skeleton/simple.hpp"
#include "kernels/topology/bit_mask.hpp"

namespace dtunet::kernels {

/// Counts of halvings saturate here, where 2^-count is 0 in f32.
constexpr uint8_t kHalvedToNothing = 255;

/// A batch of masks being thinned, at one bit a voxel.
class Subfields {
 public:
  /// From u8 [N, D, H, W, 1]. If there are `halvings`, of the same shape, each visit that halves a
  /// background voxel's gradient adds one to them, and a deletion sets kHalvedToNothing.
  Subfields(const Tensor& mask, SimpleTest test, Tensor halvings = {});

  /// Marks the end points and visits the eight subfields. A deletion sets `changed`, i32 [1].
  void iterate(const Tensor& changed = {});

  /// As u8 of 0 and 1.
  Tensor mask() const { return voxels_.unpack().reshape(shape_); }

 private:
  Shape shape_;
  SimpleTest test_;
  Tensor halvings_;
  BitMask voxels_;  // the samples, stacked along z
  Tensor at_first_;
  Tensor to_visit_;
};

}  // namespace dtunet::kernels
