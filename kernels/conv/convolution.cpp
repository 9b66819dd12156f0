#include "kernels/conv/convolution.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "kernels/conv/engines.hpp"
#include "kernels/conv/filter.hpp"
#include "kernels/conv/vendor.hpp"
#include "kernels/nn/norm.hpp"
#include "kernels/runtime/expect.hpp"
#include "kernels/runtime/switches.hpp"
#include "tensor/error.hpp"

namespace dtunet::kernels {
namespace {

struct EngineEntry {
  Engine engine;
  bool (*supports)(const ConvolutionProblem&);
  bool (*wins)(const ConvolutionProblem&);  // against the entries below it
  std::unique_ptr<Convolution> (*make)(const ConvolutionProblem&);
};

// clang-format off
constexpr EngineEntry kEngines[] = {
#if DTUNET_HAS_CUDA
    {Engine::hopper_wide, hopper_wide_supports, hopper_wide_wins, make_hopper_wide},
    {Engine::hopper, hopper_supports, hopper_wins, make_hopper},
#endif
    {Engine::one_channel, one_channel_supports, always, make_one_channel},
#if DTUNET_HAS_CUDA
    // Spatial attention's 54 products a voxel are not worth a library's padding and set-up.
    {Engine::cudnn, cudnn_supports, [](const auto& p) { return p.all_inputs() * p.outputs > 2; },
     make_cudnn},
#endif
#ifdef __x86_64__
    {Engine::avx512, avx512_supports, avx512_wins, make_avx512},
#endif
#ifdef __AVX2__
    {Engine::avx2, avx2_supports, avx2_wins, make_avx2},
#endif
#if DTUNET_HAS_ONEDNN
    {Engine::onednn, onednn_supports, always, make_onednn},
#endif
    {Engine::plain, always, always, make_plain},
};
// clang-format on

const EngineEntry* find_entry(Engine engine, const ConvolutionProblem& problem) {
  for (const EngineEntry& entry : kEngines) {
    if (entry.engine == engine && entry.supports(problem)) return &entry;
  }
  return nullptr;
}

}  // namespace

int64_t ConvolutionProblem::all_inputs() const { return std::reduce(inputs.begin(), inputs.end()); }

Extent ConvolutionProblem::output_extent() const {
  if (mode == ConvMode::transposed) return {2 * extent.d, 2 * extent.h, 2 * extent.w};
  if (mode == ConvMode::stride1) return extent;
  return {(extent.d + 1) / 2, (extent.h + 1) / 2, (extent.w + 1) / 2};
}

Shape ConvolutionProblem::input_shape(size_t index) const {
  return {batch, extent.d, extent.h, extent.w, inputs.at(index)};
}

Shape ConvolutionProblem::output_shape() const {
  const Extent size = output_extent();
  return {batch, size.d, size.h, size.w, outputs};
}

Shape ConvolutionProblem::weight_shape() const {
  return mode == ConvMode::transposed ? Shape{all_inputs(), outputs, 3, 3, 3}
                                      : Shape{outputs, all_inputs(), 3, 3, 3};
}

ConvolutionProblem ConvolutionProblem::for_input(size_t index) const {
  return {mode, batch, extent, {inputs.at(index)}, outputs, 1, dtype, device};
}

ConvolutionProblem ConvolutionProblem::adjoint(size_t index) const {
  constexpr ConvMode kOpposite[] = {ConvMode::stride1, ConvMode::stride2, ConvMode::transposed};
  ConvolutionProblem back{kOpposite[static_cast<int>(mode)],
                          batch,
                          output_extent(),
                          {outputs},
                          inputs.at(index),
                          1,
                          dtype,
                          device};
  if (back.output_extent() != extent) {
    fail("a halving convolution has an input gradient only at even sizes, not at {}",
         fmt::join(extent.shape(), "x"));
  }
  return back;
}

void ConvolutionProblem::expect_valid() const {
  if (inputs.empty() || inputs.size() > 2) {
    fail("a convolution takes one or two inputs, not {}", inputs.size());
  }
  if (element_count(output_shape()) == 0 || std::ranges::min(inputs) < 1) {
    fail("a convolution cannot work on the empty shape {}", to_string(input_shape(0)));
  }
}

void ConvolutionProblem::expect_inputs(const std::vector<Tensor>& tensors) const {
  if (tensors.size() != inputs.size()) {
    fail("a convolution of {} input(s) was given {}", inputs.size(), tensors.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    expect_tensor("a convolution's input", tensors[i], input_shape(i), dtype, device);
  }
}

void ConvolutionProblem::expect_weight(const Tensor& weight) const {
  expect_tensor("a convolution's weight", weight, weight_shape(), sum_dtype(dtype), device);
}

void ConvolutionProblem::expect_bias(const Tensor& bias) const {
  if (bias.defined())
    expect_tensor("a convolution's bias", bias, {outputs}, sum_dtype(dtype), device);
}

KernelInfo ConvolutionProblem::kernel_info(std::string_view engine, int64_t channels) const {
  constexpr std::string_view kKinds[] = {"conv", "deconv", "strided conv"};
  const int64_t weights = kTaps * channels * outputs;
  return {fmt::format("{} {}>{} at {} ({})", kKinds[static_cast<int>(mode)], channels, outputs,
                      fmt::join(extent.shape(), "x"), engine),
          (batch * extent.voxels() * channels + element_count(output_shape()) + weights) *
              size_of(dtype),
          2 * batch * std::min(extent.voxels(), output_extent().voxels()) * weights};
}

std::vector<Engine> all_engines() {
  std::vector<Engine> engines;
  for (const EngineEntry& entry : kEngines) engines.push_back(entry.engine);
  return engines;
}

std::string_view name_of(Engine engine) {
  constexpr std::string_view kNames[] = {"plain", "one_channel", "onednn", "avx512",
                                         "avx2",  "cudnn",       "hopper", "hopper_wide"};
  return kNames[static_cast<int>(engine)];
}

bool supports(Engine engine, const ConvolutionProblem& problem) {
  return find_entry(engine, problem) != nullptr;
}

Engine best_engine(const ConvolutionProblem& problem) {
  const Engine vendor = vendor_engine(problem.device);
  if (!switches().own_convolutions && supports(vendor, problem)) return vendor;
  return std::find_if(std::begin(kEngines), std::end(kEngines),
                      [&](const EngineEntry& entry) {
                        return entry.wins(problem) && entry.supports(problem);
                      })
      ->engine;
}

std::unique_ptr<Convolution> Convolution::create(const ConvolutionProblem& problem, Engine engine) {
  problem.expect_valid();
  const EngineEntry* entry = find_entry(engine, problem);
  if (entry == nullptr) {
    fail("{} is not possible in {} on {}",
         problem.kernel_info(name_of(engine), problem.all_inputs()).name, name_of(problem.dtype),
         problem.device.name());
  }
  return entry->make(problem);
}

void Convolution::load(const Tensor& weight, const Tensor& bias) {
  problem_.expect_weight(weight);
  problem_.expect_bias(bias);
  loaded_ = {pack(Filter::of(weight, problem_.mode)), bias};
}

Tensor Convolution::operator()(const std::vector<Tensor>& inputs, Tensor* moments) const {
  if (loaded_.filters.empty()) fail("a convolution was run before its weights were loaded");
  return output_of(loaded_, inputs, moments);
}

Tensor Convolution::apply(const Filter& filter, const Tensor& bias,
                          const std::vector<Tensor>& inputs, Tensor* moments) const {
  problem_.expect_bias(bias);
  return output_of({pack(filter), bias}, inputs, moments);
}

Tensor Convolution::output_of(const Packed& packed, const std::vector<Tensor>& inputs,
                              Tensor* moments) const {
  problem_.expect_inputs(inputs);
  Tensor output = Tensor::empty(problem_.output_shape(), problem_.dtype, problem_.device);
  if (moments == nullptr) {
    run(packed, inputs, output);
  } else {
    *moments = run_and_measure(packed, inputs, output);
  }
  return output;
}

Tensor Convolution::run_and_measure(const Packed& packed, const std::vector<Tensor>& inputs,
                                    const Tensor& output) const {
  run(packed, inputs, output);
  return moments_of(output);
}

}  // namespace dtunet::kernels
