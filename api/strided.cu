#include <cstring>

#include "api/strided.hpp"
#include "kernels/device/for_each.cuh"

namespace dtunet::embedding {
namespace {

DTUNET_HD std::byte* address(const Strided& voxels, int64_t z, int64_t y, int64_t x) {
  return voxels.first + z * voxels.strides[0] + y * voxels.strides[1] + x * voxels.strides[2];
}

template <class Stored, class Result>
struct Gather {
  Strided from;
  double slope, intercept;
  Result* result;
  int64_t height, width;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    Stored stored;
    memcpy(&stored, address(from, z, y, x), sizeof stored);
    const double value = slope * static_cast<double>(stored) + intercept;
    Result& voxel = result[(z * height + y) * width + x];
    if constexpr (std::is_same_v<Result, float>) {
      voxel = static_cast<float>(value);
    } else {
      voxel = value < 0 || value > 0;
    }
  }
};

template <class Value>
struct Scatter {
  const Value* values;
  Strided to;
  int64_t height, width;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Value value = values[(z * height + y) * width + x];
    memcpy(address(to, z, y, x), &value, sizeof value);
  }
};

template <class Stored, class Result>
void gather_as(const Strided& from, double slope, double intercept, const Tensor& result) {
  const Shape& size = result.shape();
  kernels::for_each(
      {"gather", result.bytes() + result.count() * int64_t{sizeof(Stored)}}, result.device(),
      {size[0], size[1], size[2]},
      Gather<Stored, Result>{from, slope, intercept, result.data<Result>(), size[1], size[2]});
}

template <class Value>
void scatter_as(const Tensor& values, const Strided& to) {
  const Shape& size = values.shape();
  kernels::for_each({"scatter", 2 * values.bytes()}, values.device(), {size[0], size[1], size[2]},
                    Scatter<Value>{values.data<Value>(), to, size[1], size[2]});
}

}  // namespace

void gather(const Strided& from, dtunet_type type, double slope, double intercept,
            const Tensor& result) {
  with_type(type, [&](auto zero) {
    using Stored = decltype(zero);
    if (result.dtype() == DType::u8) {
      gather_as<Stored, uint8_t>(from, slope, intercept, result);
    } else {
      gather_as<Stored, float>(from, slope, intercept, result);
    }
  });
}

void scatter(const Tensor& values, const Strided& to) {
  if (values.dtype() == DType::u8) {
    scatter_as<uint8_t>(values, to);
  } else {
    scatter_as<float>(values, to);
  }
}

}  // namespace dtunet::embedding
