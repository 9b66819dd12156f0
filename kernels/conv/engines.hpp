#pragma once

#include <functional>

#include "kernels/conv/filter.hpp"

// Each engine's entry points. Those of a library that is not built in stay undefined.
namespace dtunet::kernels {

/// Overwrites `into` for one `same` or `halving` problem of one input. Its launches may point into
/// it, so it must outlive a capture of them.
using WeightGradient =
    std::function<void(const Tensor& input, const Tensor& output_gradient, const Filter& into)>;

KernelInfo weight_gradient_info(const ConvolutionProblem& problem, std::string_view engine);

/// For the tables of engines: one that supports, or wins, every problem.
inline bool always(const ConvolutionProblem& /*problem*/) { return true; }

std::unique_ptr<Convolution> make_plain(const ConvolutionProblem& problem);
WeightGradient make_plain_gradient(const ConvolutionProblem& problem);

bool one_channel_supports(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_one_channel(const ConvolutionProblem& problem);
bool one_channel_gradient_supports(const ConvolutionProblem& problem);
WeightGradient make_one_channel_gradient(const ConvolutionProblem& problem);

bool avx512_supports(const ConvolutionProblem& problem);
bool avx512_wins(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_avx512(const ConvolutionProblem& problem);
bool avx512_gradient_supports(const ConvolutionProblem& problem);
WeightGradient make_avx512_gradient(const ConvolutionProblem& problem);

bool avx2_supports(const ConvolutionProblem& problem);
bool avx2_wins(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_avx2(const ConvolutionProblem& problem);
WeightGradient make_avx2_gradient(const ConvolutionProblem& problem);

bool onednn_supports(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_onednn(const ConvolutionProblem& problem);
bool onednn_gradient_supports(const ConvolutionProblem& problem);
WeightGradient make_onednn_gradient(const ConvolutionProblem& problem);

bool cudnn_supports(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_cudnn(const ConvolutionProblem& problem);
WeightGradient make_cudnn_gradient(const ConvolutionProblem& problem);

bool hopper_supports(const ConvolutionProblem& problem);
bool hopper_wins(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_hopper(const ConvolutionProblem& problem);
bool hopper_wide_supports(const ConvolutionProblem& problem);
bool hopper_wide_wins(const ConvolutionProblem& problem);
std::unique_ptr<Convolution> make_hopper_wide(const ConvolutionProblem& problem);
bool hopper_gradient_supports(const ConvolutionProblem& problem);
WeightGradient make_hopper_gradient(const ConvolutionProblem& problem);

}  // namespace dtunet::kernels
