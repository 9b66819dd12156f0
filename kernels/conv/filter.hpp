#pragma once

#include "kernels/conv/convolution.hpp"

namespace dtunet::kernels {

/// Where a weight tensor keeps the value for (output, input, tap). A tap is 9 kd + 3 kh + kw.
struct FilterLayout {
  int64_t outputs;
  int64_t inputs;
  int64_t output_stride;
  int64_t input_stride;
  int64_t tap_stride = 1;  // -1 mirrors all three axes
  int64_t first = 0;

  DTUNET_HD int64_t offset(int64_t output, int64_t input, int64_t tap) const {
    return first + output * output_stride + input * input_stride + tap * tap_stride;
  }
};

/// A view of a weight, which hides from the engines whether it is stored transposed.
struct Filter {
  Tensor weight;
  FilterLayout layout;

  static Filter of(const Tensor& weight, ConvMode mode);

  /// The part that acts on the problem's input number `index`.
  Filter for_input(const ConvolutionProblem& problem, size_t index) const;

  /// The filter of `ConvolutionProblem::adjoint`, for a problem of this sampling.
  Filter adjoint(ConvMode mode) const;
};

/// Dense orders, slowest axis first.
enum class FilterOrder { tap_input_output, output_tap_input, input_tap_output };

Tensor pack_filter(const Filter& filter, FilterOrder order, DType dtype);

/// Overwrites `into` with the sum, in a fixed order, of `shares`: [share, output, tap, input].
void add_shares(const Tensor& shares, const Filter& into);

}  // namespace dtunet::kernels
