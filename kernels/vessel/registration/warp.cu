#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/registration/warp.hpp"

namespace dtunet::kernels {
namespace {

template <class T, class Map>
struct Pull {
  Image<T> source;
  T* __restrict__ result;
  Extent extent;
  Map map;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Coordinates at = map(coordinates(z, y, x));
    if constexpr (std::is_same_v<T, float>) {
      result[extent.offset(z, y, x)] = source.linear(at).value;
    } else {
      result[extent.offset(z, y, x)] = source.nearest(at, 0);
    }
  }
};

template <class T, class Map>
Tensor pull(const Tensor& source, const Map& map, Extent extent) {
  Tensor result = Tensor::empty(extent.shape(), dtype_of<T>(), source.device());
  for_each({"pull", 2 * result.bytes()}, source.device(), {extent.d, extent.h, extent.w},
           Pull<T, Map>{Image<T>(source), result.data<T>(), extent, map});
  return result;
}

/// Moves each voxel down the gradient of its intensity difference, by at most half a voxel.
struct Push {
  const float* fixed;
  Image<float> moving;
  float* field;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    constexpr float kFlat = 0.05F;  // a squared slope below which noise would steer
    const int64_t here = moving.extent.offset(z, y, x);
    if (std::isnan(fixed[here])) return;
    const int64_t voxels = moving.extent.voxels();
    Coordinates at = coordinates(z, y, x);
    DTUNET_UNROLL
    for (int axis = 0; axis < 3; ++axis) at[axis] += field[axis * voxels + here];
    const Sample found = moving.linear(at);
    if (std::isnan(found.value)) return;
    const float mismatch = fixed[here] - found.value;
    float damping = mismatch * mismatch + kFlat;
    DTUNET_UNROLL
    for (int axis = 0; axis < 3; ++axis) damping += found.slope[axis] * found.slope[axis];
    DTUNET_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      field[axis * voxels + here] += mismatch * found.slope[axis] / damping;
  }
};

/// A binomial filter of five taps along the middle axis of [outer, length, inner].
struct Diffuse {
  const float* __restrict__ before;
  float* __restrict__ after;
  int64_t length, inner;

  DTUNET_HD void operator()(int64_t outer, int64_t at, int64_t x) const {
    after[(outer * length + at) * inner + x] = mean(before + outer * length * inner + x, at, inner);
  }

  /// For the last axis, where `inner` is one.
  DTUNET_HD void operator()(int64_t outer, int64_t at) const {
    after[outer * length + at] = mean(before + outer * length, at, 1);
  }

  DTUNET_HD float mean(const float* line, int64_t at, int64_t stride) const {
    const auto pair = [&](int64_t reach) {
      return line[std::max(at - reach, int64_t{0}) * stride] +
             line[std::min(at + reach, length - 1) * stride];
    };
    return (6 * line[at * stride] + 4 * pair(1) + pair(2)) * (1.0F / 16);
  }
};

void diffuse(const Tensor& before, const Tensor& after, int64_t length, int64_t inner) {
  const KernelInfo info{"demons/diffuse", 2 * before.bytes()};
  const Diffuse kernel{before.data<float>(), after.data<float>(), length, inner};
  const int64_t outer = before.count() / (length * inner);
  if (inner == 1) {
    for_each(info, before.device(), {outer, length}, kernel);
  } else {
    for_each(info, before.device(), {outer, length, inner}, kernel);
  }
}

}  // namespace

Warp::Warp(const VoxelMap& to_lattice, const Tensor& field, const VoxelMap& from_lattice)
    : to_lattice_(to_lattice),
      first_shifts_(field.slice(0, 1).reshape({field.size(1), field.size(2), field.size(3)})),
      from_lattice_(from_lattice) {}

Tensor warped(const Tensor& source, const VoxelMap& map, Extent extent) {
  return pull<float>(source, map, extent);
}

Tensor warped(const Tensor& source, const Warp& map, Extent extent) {
  return pull<float>(source, map, extent);
}

Tensor warped_labels(const Tensor& source, const Warp& map, Extent extent) {
  return pull<uint8_t>(source, map, extent);
}

Tensor demons(const Tensor& fixed, const Tensor& moving, int rounds) {
  expect_alike(fixed, moving);
  const Extent extent = Extent::of(fixed);
  Tensor field = Tensor::zeros({3, extent.d, extent.h, extent.w}, DType::f32, fixed.device());
  Tensor spare = Tensor::empty(field.shape(), DType::f32, fixed.device());
  for (int round = 0; round < rounds; ++round) {
    for_each({"demons/push", 8 * fixed.bytes()}, fixed.device(), {extent.d, extent.h, extent.w},
             Push{fixed.data<float>(), Image<float>(moving), field.data<float>()});
    diffuse(field, spare, extent.w, 1);
    diffuse(spare, field, extent.h, extent.w);
    diffuse(field, spare, extent.d, extent.h * extent.w);
    std::swap(field, spare);
  }
  return field;
}

}  // namespace dtunet::kernels
