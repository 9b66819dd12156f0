#include "kernels/conv/gradients.hpp"

#include <algorithm>
#include <list>
#include <tuple>

#include "kernels/conv/engines.hpp"
#include "kernels/conv/vendor.hpp"
#include "kernels/runtime/capture.hpp"
#include "kernels/runtime/expect.hpp"
#include "kernels/runtime/switches.hpp"
#include "tensor/error.hpp"

namespace dtunet::kernels {
namespace {

struct GradientEntry {
  Engine engine;
  bool (*supports)(const ConvolutionProblem&);
  bool (*wins)(const ConvolutionProblem&);  // against the entries below it
  WeightGradient (*make)(const ConvolutionProblem&);
};

// clang-format off
constexpr GradientEntry kWeightGradients[] = {
#if DTUNET_HAS_CUDA
    {Engine::hopper, hopper_gradient_supports, hopper_wins, make_hopper_gradient},
#endif
    {Engine::one_channel, one_channel_gradient_supports, always, make_one_channel_gradient},
#if DTUNET_HAS_CUDA
    {Engine::cudnn, cudnn_supports, always, make_cudnn_gradient},
#endif
#ifdef __x86_64__
    {Engine::avx512, avx512_gradient_supports, avx512_wins, make_avx512_gradient},
#endif
#ifdef __AVX2__
    {Engine::avx2, avx2_supports, avx2_wins, make_avx2_gradient},
#endif
#if DTUNET_HAS_ONEDNN
    {Engine::onednn, onednn_gradient_supports, always, make_onednn_gradient},
#endif
    {Engine::plain, always, always, make_plain_gradient},
};
// clang-format on

const GradientEntry& gradient_entry(const ConvolutionProblem& problem,
                                    std::optional<Engine> preferred) {
  if (!preferred && !switches().own_convolutions) preferred = vendor_engine(problem.device);
  for (const GradientEntry& entry : kWeightGradients) {
    if (entry.engine == preferred && entry.supports(problem)) return entry;
  }
  return *std::ranges::find_if(kWeightGradients, [&](const GradientEntry& entry) {
    return entry.wins(problem) && entry.supports(problem);
  });
}

/// What `make` returned when this thread first asked. oneDNN plans for a number of threads.
template <class Make>
const auto& cached(const ConvolutionProblem& problem, Engine engine, Make make) {
  using Key = std::tuple<ConvolutionProblem, Engine, int>;
  thread_local std::list<std::pair<Key, decltype(make())>> known;
  const Key key{problem, engine, cpu_threads()};
  const auto found = std::ranges::find_if(known, [&](const auto& one) { return one.first == key; });
  if (found != known.end()) return found->second;
  const OutsideCapture once;
  return known.emplace_back(key, make()).second;
}

const Convolution& convolution_for(const ConvolutionProblem& problem,
                                   std::optional<Engine> preferred) {
  const Engine engine =
      preferred && supports(*preferred, problem) ? *preferred : best_engine(problem);
  return *cached(problem, engine, [&] { return Convolution::create(problem, engine); });
}

/// A doubling convolution shares its weight with its adjoint, and so its weight gradient, with
/// input and output changing places. That leaves the engines one form to compute.
ConvolutionProblem gathering_form(const ConvolutionProblem& problem, size_t index) {
  return problem.mode == ConvMode::transposed ? problem.adjoint(index) : problem.for_input(index);
}

Filter checked_filter(const ConvolutionProblem& problem, const Tensor& weight) {
  problem.expect_valid();
  if (problem.slope != 1) {
    fail("a convolution in training has no activation, but its slope is {}; use 1", problem.slope);
  }
  problem.expect_weight(weight);
  return Filter::of(weight, problem.mode);
}

void expect_output_gradient(const ConvolutionProblem& problem, const Tensor& gradient) {
  expect_tensor("the gradient of a convolution's output", gradient, problem.output_shape(),
                problem.dtype, problem.device);
}

}  // namespace

KernelInfo weight_gradient_info(const ConvolutionProblem& problem, std::string_view engine) {
  KernelInfo info = problem.kernel_info(engine, problem.all_inputs());
  info.name.insert(0, "weight gradient of ");
  // Weights are read in the activations' type, but their gradient is written in that of the sums.
  info.bytes += element_count(problem.weight_shape()) *
                (size_of(sum_dtype(problem.dtype)) - size_of(problem.dtype));
  return info;
}

Tensor conv3d(const ConvolutionProblem& problem, const std::vector<Tensor>& inputs,
              const Tensor& weight, const Tensor& bias, std::optional<Engine> preferred,
              Tensor* moments) {
  const Filter filter = checked_filter(problem, weight);
  return convolution_for(problem, preferred).apply(filter, bias, inputs, moments);
}

Tensor input_gradient(const ConvolutionProblem& problem, size_t index,
                      const Tensor& output_gradient, const Tensor& weight,
                      std::optional<Engine> preferred) {
  const Filter filter = checked_filter(problem, weight);
  expect_output_gradient(problem, output_gradient);
  if (index >= problem.inputs.size()) {
    fail("a convolution of {} input(s) has no input number {}", problem.inputs.size(), index);
  }
  return convolution_for(problem.adjoint(index), preferred)
      .apply(filter.for_input(problem, index).adjoint(problem.mode), {}, {output_gradient});
}

void weight_gradient(const ConvolutionProblem& problem, const std::vector<Tensor>& inputs,
                     const Tensor& output_gradient, const Tensor& into,
                     std::optional<Engine> preferred) {
  const Filter whole = checked_filter(problem, into);
  problem.expect_inputs(inputs);
  expect_output_gradient(problem, output_gradient);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ConvolutionProblem form = gathering_form(problem, i);
    const GradientEntry& entry = gradient_entry(form, preferred);
    const WeightGradient& compute = cached(form, entry.engine, [&] { return entry.make(form); });
    const Filter part = whole.for_input(problem, i);
    if (problem.mode == ConvMode::transposed) {
      compute(output_gradient, inputs[i], part.adjoint(problem.mode));
    } else {
      compute(inputs[i], output_gradient, part);
    }
  }
}

bool supports_weight_gradient(Engine engine, const ConvolutionProblem& problem, size_t index) {
  return gradient_entry(gathering_form(problem, index), engine).engine == engine;
}

}  // namespace dtunet::kernels
