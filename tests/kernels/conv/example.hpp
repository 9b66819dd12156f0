#pragma once

#include <optional>
#include <vector>

#include "kernels/conv/convolution.hpp"

namespace dtunet::test {

/// Random arguments for a problem, on its device.
struct ConvolutionExample {
  explicit ConvolutionExample(const kernels::ConvolutionProblem& to_solve);

  Tensor run(kernels::Engine engine, Tensor* moments = nullptr) const;
  /// By the plain engine on the CPU, in f64.
  Tensor exact() const;
  /// Moves the problem and its arguments to the CPU, in f64.
  void widen();

  kernels::ConvolutionProblem problem;
  std::vector<Tensor> inputs;
  Tensor weight;
  Tensor bias;
};

/// The relative error of the sums of an output's moments, whatever their pieces.
double error_of_moments(const Tensor& moments, const Tensor& output);

/// The channels of a layer.
struct LayerCase {
  kernels::ConvMode mode;
  std::vector<int64_t> inputs;
  int64_t outputs;
};

/// The table for every engine: our networks' layers, and awkward counts.
const std::vector<LayerCase>& layer_cases();

kernels::ConvolutionProblem problem_of(const LayerCase& layer, int64_t batch,
                                       kernels::Extent extent, DType dtype,
                                       Device device = Device::cpu());

struct BatchSize {
  int64_t batch;
  kernels::Extent extent;
};

/// Ragged sizes, the largest of which shrinks as the layer grows, to keep the f64 sums short.
std::vector<BatchSize> sizes_for(const LayerCase& layer);

/// An example with no activation, and a random gradient of its output.
struct GradientExample : ConvolutionExample {
  GradientExample(const LayerCase& layer, int64_t batch, kernels::Extent extent, DType dtype,
                  Device device = Device::cpu());

  GradientExample in_f64() const;
  Tensor of_input(size_t index, std::optional<kernels::Engine> engine = {}) const;
  Tensor of_weight(std::optional<kernels::Engine> engine = {}) const;

  Tensor output_gradient;
};

}  // namespace dtunet::test
