#pragma once

#include <optional>

#include "kernels/conv/convolution.hpp"

// Convolution for training, where the weights change at every step. Each call packs them anew, all
// in launches that can be recorded. The problem's slope must be 1.
//
// Plans are kept for the life of the calling thread, which must outlast a capture of them.
// `preferred` is for tests: that engine takes whatever it supports.
namespace dtunet::kernels {

/// The bias may be absent. `moments` is as for `Convolution`.
Tensor conv3d(const ConvolutionProblem& problem, const std::vector<Tensor>& inputs,
              const Tensor& weight, const Tensor& bias, std::optional<Engine> preferred = {},
              Tensor* moments = nullptr);

/// The gradient of input number `index`, from the output's.
Tensor input_gradient(const ConvolutionProblem& problem, size_t index,
                      const Tensor& output_gradient, const Tensor& weight,
                      std::optional<Engine> preferred = {});

/// Overwrites `into`, which is shaped and typed like the weight. Sums have a fixed order.
void weight_gradient(const ConvolutionProblem& problem, const std::vector<Tensor>& inputs,
                     const Tensor& output_gradient, const Tensor& into,
                     std::optional<Engine> preferred = {});

/// Whether the engine can compute the weight gradient's part for input number `index`.
bool supports_weight_gradient(Engine engine, const ConvolutionProblem& problem, size_t index);

}  // namespace dtunet::kernels
