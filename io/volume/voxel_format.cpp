#include "io/volume/voxel_format.hpp"

#include <algorithm>
#include <cmath>

#include <nifti2_io.h>

#include "io/files/bytes.hpp"

namespace dtunet::io {
namespace {

constexpr int64_t kChunkVoxels = 1 << 14;

/// `convert` is a copy so that the stores cannot alias it, which would stop vectorisation.
template <class Stored, class Result, class Convert>
void convert_chunk(const std::byte* from, Result* to, int64_t count, Convert convert) {
  for (int64_t i = 0; i < count; ++i) to[i] = convert(load<Stored>(from + i * sizeof(Stored)));
}

template <class Stored, class Result, class Convert>
void convert_all(const std::byte* stored, bool big_endian, std::span<Result> result,
                 Convert convert) {
  const int64_t total = std::ssize(result);
#pragma omp parallel for schedule(static) if (total > kChunkVoxels)
  for (int64_t begin = 0; begin < total; begin += kChunkVoxels) {
    const int64_t count = std::min(kChunkVoxels, total - begin);
    const std::byte* from = stored + begin * sizeof(Stored);
    Bytes swapped;
    if (big_endian && sizeof(Stored) > 1) {
      swapped.assign(from, from + count * sizeof(Stored));
      nifti_swap_Nbytes(count, sizeof(Stored), swapped.data());
      from = swapped.data();
    }
    convert_chunk<Stored>(from, result.data() + begin, count, convert);
  }
}

template <class Stored, class Value>
void decode_with(const std::byte* stored, bool big_endian, const Tensor& result, Value value) {
  if (result.dtype() == DType::f32) {
    convert_all<Stored>(stored, big_endian, result.span<float>(),
                        [=](Stored voxel) { return static_cast<float>(value(voxel)); });
  } else if (result.dtype() == DType::f64) {
    convert_all<Stored>(stored, big_endian, result.span<double>(),
                        [=](Stored voxel) { return static_cast<double>(value(voxel)); });
  } else {
    convert_all<Stored>(stored, big_endian, result.span<uint8_t>(), [=](Stored voxel) {
      const auto scaled = value(voxel);
      return scaled != 0 && !std::isnan(scaled);
    });
  }
}

template <class Stored>
void decode(const VoxelFormat& format, const std::byte* stored, const Tensor& result) {
  if (!format.is_scaled()) {
    decode_with<Stored>(stored, format.big_endian, result, [](Stored voxel) { return voxel; });
  } else {
    decode_with<Stored>(stored, format.big_endian, result,
                        [slope = format.slope, intercept = format.intercept](Stored voxel) {
                          return slope * static_cast<double>(voxel) + intercept;
                        });
  }
}

}  // namespace

int64_t bytes_per_voxel(VoxelType type) {
  int64_t bytes = 0;
  with_type(type, [&](auto zero) { bytes = sizeof zero; });
  return bytes;
}

void decode_voxels(const VoxelFormat& format, const std::byte* stored, const Tensor& result) {
  with_type(format.type, [&](auto zero) { decode<decltype(zero)>(format, stored, result); });
}

void swap_byte_order(std::span<std::byte> voxels, VoxelType type) {
  const int64_t width = bytes_per_voxel(type);
  if (width > 1)
    nifti_swap_Nbytes(std::ssize(voxels) / width, static_cast<int>(width), voxels.data());
}

}  // namespace dtunet::io
