// Squared distances add up axis by axis. A key holds one above a label's eight bits, so the least
// key names the nearest label.

#include "kernels/device/for_each.cuh"
#include "kernels/vessel/registration/spread_labels.hpp"

namespace dtunet::kernels {
namespace {

constexpr int32_t kNone = 1 << 30;

DTUNET_HD int32_t key_of(float distance) {
  return static_cast<int32_t>(64 * distance * distance) << 8;
}

struct ToKeys {
  const uint8_t* __restrict__ labels;
  int32_t* __restrict__ keys;

  DTUNET_HD void operator()(int64_t i) const { keys[i] = labels[i] != 0 ? labels[i] : kNone; }
};

/// Offers each voxel the key of the one at a fixed distance along an axis.
struct TakeNearer {
  const int32_t* __restrict__ offered;
  int32_t* __restrict__ kept;
  int64_t span;
  int32_t cost;

  DTUNET_HD void operator()(int64_t outer, int64_t i) const {
    kept[outer * span + i] = std::min(kept[outer * span + i], offered[outer * span + i] + cost);
  }
};

struct ToLabels {
  const int32_t* __restrict__ keys;
  uint8_t* __restrict__ labels;
  int32_t farthest;

  DTUNET_HD void operator()(int64_t i) const {
    labels[i] = keys[i] <= (farthest | 255) ? static_cast<uint8_t>(keys[i]) : 0;
  }
};

}  // namespace

Tensor spread_labels(const Tensor& labels, const Coordinates& spacing, float reach) {
  const Device device = labels.device();
  const int64_t count = labels.count();
  const Tensor keys = Tensor::empty(labels.shape(), DType::i32, device);
  for_each({"spread/keys", 5 * count}, device, {count},
           ToKeys{labels.data<uint8_t>(), keys.data<int32_t>()});
  int64_t inner = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const Tensor before = keys.clone();
    const int64_t length = labels.size(2 - axis);
    const int64_t span = length * inner;
    for (int64_t step = 1; step < length && step * spacing[axis] <= reach; ++step) {
      const int64_t far = step * inner;
      const int32_t cost = key_of(static_cast<float>(step) * spacing[axis]);
      for (const auto& [from, to] : {std::pair(far, int64_t{0}), std::pair(int64_t{0}, far)}) {
        for_each({"spread/nearer", 12 * count}, device, {count / span, span - far},
                 TakeNearer{before.data<int32_t>() + from, keys.data<int32_t>() + to, span, cost});
      }
    }
    inner = span;
  }
  Tensor result = Tensor::empty(labels.shape(), DType::u8, device);
  for_each({"spread/labels", 5 * count}, device, {count},
           ToLabels{keys.data<int32_t>(), result.data<uint8_t>(), key_of(reach)});
  return result;
}

}  // namespace dtunet::kernels
