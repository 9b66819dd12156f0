#include "kernels/device/extent.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/volume/permute.hpp"

namespace dtunet::kernels {
namespace {

/// How far one step along an axis of the result moves in the volume and in the result.
struct Step {
  int64_t read;
  int64_t write;
};

/// Fills the result in strips of columns. Successive rows of a strip read neighbouring elements,
/// so a transposition uses each cache line of the volume whole.
template <class T>
struct Permute {
  const T* first;
  T* result;
  Step plane, row;
  int64_t column_step, width, strip_width;

  DTUNET_HD void operator()(int64_t p, int64_t strip, int64_t r, int64_t column) const {
    const int64_t x = strip * strip_width + column;
    if (x >= width) return;
    result[p * plane.write + r * row.write + x] =
        first[p * plane.read + r * row.read + x * column_step];
  }
};

template <class T>
void permute_into(const Tensor& volume, const AxisMap& map, const Tensor& result) {
  const auto strides = [](const Tensor& tensor) {
    return std::array<int64_t, 3>{tensor.size(1) * tensor.size(2), tensor.size(2), 1};
  };
  const T* first = volume.data<T>();
  std::array<Step, 3> steps{};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t stride = strides(volume)[map.source[axis]];
    if (map.flipped[axis]) first += (result.size(axis) - 1) * stride;
    steps[axis] = {map.flipped[axis] ? -stride : stride, strides(result)[axis]};
  }
  const int row = map.source[0] == 2 ? 0 : 1;
  const int64_t width = result.size(2);
  const int64_t strip_width = map.source[2] == 2 ? width : 32;
  for_each({"permute", 2 * result.bytes()}, volume.device(),
           {result.size(1 - row), ceil_div(width, strip_width), result.size(row), strip_width},
           Permute<T>{first, result.data<T>(), steps[1 - row], steps[row], steps[2].read, width,
                      strip_width});
}

}  // namespace

std::vector<AxisMap> AxisMap::all() {
  std::vector<AxisMap> maps;
  std::array<int, 3> order{0, 1, 2};
  do {
    for (int flips = 0; flips < 8; ++flips) {
      maps.push_back({order, {(flips & 1) != 0, (flips & 2) != 0, (flips & 4) != 0}});
    }
  } while (std::next_permutation(order.begin(), order.end()));
  return maps;
}

AxisMap AxisMap::inverse() const {
  AxisMap back;
  for (int axis = 0; axis < 3; ++axis) {
    back.source[source[axis]] = axis;
    back.flipped[source[axis]] = flipped[axis];
  }
  return back;
}

Tensor permute(const Tensor& volume, const AxisMap& map) {
  if (map == AxisMap{}) return volume;
  const Shape from = Extent::of(volume).shape();
  Tensor result = Tensor::empty({from[map.source[0]], from[map.source[1]], from[map.source[2]]},
                                volume.dtype(), volume.device());
  if (result.count() == 0) return result;
  (volume.dtype() == DType::u8 ? permute_into<uint8_t> : permute_into<float>)(volume, map, result);
  return result;
}

}  // namespace dtunet::kernels
