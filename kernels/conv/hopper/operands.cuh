#pragma once

// Where wgmma finds its operands, and how the weights are ordered for it.

#include "kernels/conv/filter.hpp"
#include "kernels/device/lanes.cuh"

namespace dtunet::kernels::hopper {

/// wgmma's description of a matrix in shared memory. `leading` and `stride` are the bytes between
/// its 8-row core matrices along K and along M or N. Adding n moves the matrix by 16 n bytes.
/// For a transposed operand, `leading` steps along M or N by a swizzle's width, and `stride` by 8
/// of K.
DTUNET_HD uint64_t matrix_descriptor(uint32_t address, uint32_t leading, uint32_t stride,
                                     int swizzle_bytes) {
  const uint64_t mode = swizzle_bytes == 64 ? 2 : swizzle_bytes == 32 ? 3 : 0;
  return address >> 4 | uint64_t{leading >> 4} << 16 | uint64_t{stride >> 4} << 32 | mode << 62;
}

/// Where in a padded tile tap `k` of one axis finds its input, or -1 if it has none. When
/// transposed, output 2i is tap 1 of input i, and the odd 2i + 1 is tap 2 of i plus tap 0 of i + 1.
DTUNET_HD constexpr int shift_of(ConvMode mode, int k, int odd) {
  if (mode != ConvMode::transposed) return k;
  return (k != 1) != (odd != 0) ? -1 : k == 0 ? 2 : 1;
}

/// A thread's accumulators are columns 2t and 2t + 1 of every 8. This order makes those
/// neighbouring channels within each `width` columns, which it can store as one vector.
DTUNET_HD int64_t output_of_column(int64_t column, int width) {
  const int64_t m = column % width;
  return column - m + m % 8 / 2 * (width / 4) + m / 8 * 2 + m % 2;
}

/// A weight whose inputs are cut into chunks. The second input starts a chunk of its own.
struct ChunkedWeight {
  using Octet = Lanes<BFloat16, 8>;

  const float* weight;
  FilterLayout layout;
  int chunk_channels;
  int first_input_channels;
  int chunks_of_first_input;

  /// Eight inputs of a chunk. Channels beyond a tensor's get zeros.
  DTUNET_HD Octet::Values octet(int64_t output, int64_t chunk, int64_t index, int64_t tap) const {
    const bool second = chunk >= chunks_of_first_input;
    const int64_t input = 8 * index + (second ? first_input_channels +
                                                    (chunk - chunks_of_first_input) * chunk_channels
                                              : chunk * chunk_channels);
    Octet::Values values{};
    if (output < layout.outputs && input < (second ? layout.inputs : first_input_channels)) {
      DTUNET_UNROLL
      for (int i = 0; i < Octet::kCount; ++i)
        values.at[i] = weight[layout.offset(output, input + i, tap)];
    }
    return values;
  }
};

}  // namespace dtunet::kernels::hopper
