#pragma once

#include "kernels/conv/filter.hpp"

// The AVX2 engine at stride 2, where it sums directly and multiplies no inserted zero.
namespace dtunet::kernels::avx2 {

bool suits_strided(const ConvolutionProblem& problem);

std::unique_ptr<Convolution> make_strided(const ConvolutionProblem& problem);

/// As a `WeightGradient`, of a `stride2` problem.
void strided_gradient(const ConvolutionProblem& problem, const Tensor& input,
                      const Tensor& output_gradient, const Filter& into);

}  // namespace dtunet::kernels::avx2
