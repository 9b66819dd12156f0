// A squared distance is a sum over the axes, and along one axis n^2 = 1 + 3 + ... + (2n - 1). So
// the distances up to a radius follow from a few passes that each look one voxel to either side.
// They fit in bytes, 32 to a CPU instruction.

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/distance.hpp"

namespace dtunet::kernels {
namespace {

constexpr uint8_t kFar = 255;

// The distances have a frame of one voxel, so no pass needs to test for the border. A pass runs
// through the frame between rows and slices, and `floor` keeps that far from everything.
struct Framed {
  Extent inner, outer;

  DTUNET_HD int64_t offset(int64_t z, int64_t y, int64_t x) const {
    return outer.offset(z + 1, y + 1, x + 1);
  }
};

struct Seed {
  const uint8_t* mask;
  uint8_t* squared;
  Framed frame;
  bool from_background;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const bool background = mask[frame.inner.offset(z, y, x)] == 0;
    squared[frame.offset(z, y, x)] = background == from_background ? 0 : kFar;
  }
};

struct FillFar {
  uint8_t* squared;

  DTUNET_HD void operator()(int64_t i) const { squared[i] = kFar; }
};

/// `before` and `after` start at the first slice inside the frame; `floor` is one slice.
struct Spread {
  const uint8_t* before;
  const uint8_t* floor;
  uint8_t* after;
  int64_t slice, stride;
  uint8_t cost;

  DTUNET_HD void operator()(int64_t z, int64_t at) const {
    const int64_t i = z * slice + at;
    const uint8_t here = before[i];
    const uint8_t behind = before[i - stride];
    const uint8_t ahead = before[i + stride];
    const uint8_t least = floor[at];
    const auto limit = static_cast<uint8_t>(kFar - cost);
    const auto moved = static_cast<uint8_t>(std::min(std::min(behind, ahead), limit) + cost);
    after[i] = std::max(std::min(here, moved), least);
  }
};

struct MarkFrame {
  uint8_t* floor;
  Extent outer;

  DTUNET_HD void operator()(int64_t y, int64_t x) const {
    const bool frame = y == 0 || y == outer.h - 1 || x == 0 || x == outer.w - 1;
    floor[y * outer.w + x] = frame ? kFar : 0;
  }
};

struct Select {
  const uint8_t* squared;
  uint8_t* mask;
  Framed frame;
  uint8_t most;
  bool beyond;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    mask[frame.inner.offset(z, y, x)] = (squared[frame.offset(z, y, x)] > most) == beyond;
  }
};

Tensor roll_ball(const Tensor& mask, float radius, bool from_background) {
  expect_within("a ball's radius", radius, 0, 15.9);
  const Device device = mask.device();
  const Extent size = Extent::of(mask);
  const Framed frame{size, {size.d + 2, size.h + 2, size.w + 2}};
  const int64_t slice = frame.outer.h * frame.outer.w;

  const Tensor buffers = Tensor::empty({2, frame.outer.voxels()}, DType::u8, device);
  const Tensor floor = Tensor::empty({slice}, DType::u8, device);
  uint8_t* current = buffers.data<uint8_t>();
  uint8_t* next = current + frame.outer.voxels();
  for_each({"distance_fill", buffers.bytes()}, device, {buffers.count()}, FillFar{current});
  for_each({"distance_frame", slice}, device, {frame.outer.h, frame.outer.w},
           MarkFrame{floor.data<uint8_t>(), frame.outer});
  for_each({"distance_seed", 2 * mask.bytes()}, device, {size.d, size.h, size.w},
           Seed{mask.data<uint8_t>(), current, frame, from_background});
  for (const int64_t stride : {int64_t{1}, frame.outer.w, slice}) {
    for (int step = 1; step <= static_cast<int>(radius); ++step) {
      for_each({"distance_spread", 2 * mask.bytes()}, device, {size.d, slice},
               Spread{current + slice, floor.data<uint8_t>(), next + slice, slice, stride,
                      static_cast<uint8_t>(2 * step - 1)});
      std::swap(current, next);
    }
  }
  Tensor result = Tensor::empty(mask.shape(), DType::u8, device);
  for_each({"distance_select", 2 * mask.bytes()}, device, {size.d, size.h, size.w},
           Select{current, result.data<uint8_t>(), frame, static_cast<uint8_t>(radius * radius),
                  from_background});
  return result;
}

}  // namespace

Tensor dilate(const Tensor& mask, float radius) { return roll_ball(mask, radius, false); }

Tensor erode(const Tensor& mask, float radius) { return roll_ball(mask, radius, true); }

}  // namespace dtunet::kernels
