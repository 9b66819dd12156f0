#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/device/random.cuh"
#include "kernels/device/random.hpp"

namespace dtunet::kernels {
namespace {

template <class T>
struct FillUniform {
  T* values;
  uint64_t key;
  float low;
  float range;

  DTUNET_HD void operator()(int64_t i) const {
    values[i] = T(std::fma(random_unit(key, i), range, low));
  }
};

}  // namespace

uint64_t random_key(uint64_t seed, std::string_view name) {
  for (const unsigned char letter : name) seed = random_bits(seed, letter);
  return seed;
}

Tensor random_uniform(Shape shape, DType dtype, Device device, uint64_t key, float low,
                      float high) {
  Tensor values = Tensor::empty(std::move(shape), dtype, device);
  with_element(dtype, [&]<class T>(T /*element*/) {
    for_each({"random_uniform", values.bytes()}, device, {values.count()},
             FillUniform<T>{values.data<T>(), key, low, high - low});
  });
  return values;
}

}  // namespace dtunet::kernels
