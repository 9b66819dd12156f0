#include "tests/kernels/conv/example.hpp"

#include "kernels/conv/gradients.hpp"
#include "kernels/nn/elementwise.hpp"
#include "tests/support/numbers.hpp"

namespace dtunet::test {

using namespace kernels;

namespace {

Tensor widened(const Tensor& tensor) { return convert(tensor.to(Device::cpu()), DType::f64); }

}  // namespace

ConvolutionExample::ConvolutionExample(const ConvolutionProblem& to_solve)
    : problem(to_solve),
      weight(noise(problem.weight_shape(), sum_dtype(problem.dtype), problem.device)),
      bias(noise({problem.outputs}, weight.dtype(), problem.device)) {
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    inputs.push_back(noise(problem.input_shape(i), problem.dtype, problem.device));
  }
}

Tensor ConvolutionExample::run(Engine engine, Tensor* moments) const {
  const auto convolution = Convolution::create(problem, engine);
  convolution->load(weight, bias);
  return (*convolution)(inputs, moments).to(Device::cpu());
}

Tensor ConvolutionExample::exact() const {
  ConvolutionExample wide = *this;
  wide.widen();
  return wide.run(Engine::plain);
}

void ConvolutionExample::widen() {
  problem.dtype = DType::f64;
  problem.device = Device::cpu();
  weight = widened(weight);
  if (bias.defined()) bias = widened(bias);
  for (Tensor& input : inputs) input = widened(input);
}

double error_of_moments(const Tensor& moments, const Tensor& output) {
  const int64_t channels = output.size(-1);
  const int64_t samples = output.size(0);
  std::vector<double> got(samples * 2 * channels);
  std::vector<double> want(got.size());
  const std::vector<double> pieces = values_of(moments);
  for (int64_t i = 0; i < moments.count(); ++i)
    got[i / (moments.count() / samples) * 2 * channels + i % (2 * channels)] += pieces[i];
  const std::vector<double> values = values_of(output);
  for (int64_t i = 0; i < output.count(); ++i) {
    const int64_t at = i / (output.count() / samples) * 2 * channels + i % channels;
    want[at] += values[i];
    want[at + channels] += values[i] * values[i];
  }
  return relative_error(got, want);
}

const std::vector<LayerCase>& layer_cases() {
  constexpr ConvMode kSame = ConvMode::stride1;
  constexpr ConvMode kDoubling = ConvMode::transposed;
  constexpr ConvMode kHalving = ConvMode::stride2;
  static const std::vector<LayerCase> cases{
      {kSame, {1}, 8},       {kSame, {1}, 16},      {kSame, {8}, 16},       {kSame, {16}, 16},
      {kSame, {16}, 32},     {kSame, {32}, 32},     {kSame, {32}, 64},      {kSame, {64}, 128},
      {kSame, {32, 16}, 16}, {kSame, {64, 32}, 32}, {kSame, {128, 64}, 64}, {kSame, {64, 64}, 64},
      {kSame, {16}, 1},      {kSame, {32}, 1},      {kSame, {2}, 1},        {kSame, {6, 3}, 5},
      {kSame, {48, 24}, 24}, {kSame, {24}, 40},     {kSame, {16, 8}, 8},    {kSame, {1}, 3},
      {kDoubling, {32}, 32}, {kDoubling, {64}, 64}, {kDoubling, {16}, 16},  {kDoubling, {128}, 32},
      {kDoubling, {48}, 48}, {kDoubling, {8}, 8},   {kDoubling, {3, 4}, 5}, {kDoubling, {32}, 128},
      {kHalving, {16}, 32},  {kHalving, {3, 4}, 5}, {kSame, {1}, 4},        {kSame, {4}, 8},
      {kSame, {1, 1}, 16},   {kSame, {1, 1}, 4},    {kSame, {16, 16}, 16},  {kHalving, {24}, 48}};
  return cases;
}

ConvolutionProblem problem_of(const LayerCase& layer, int64_t batch, Extent extent, DType dtype,
                              Device device) {
  return {layer.mode, batch, extent, layer.inputs, layer.outputs, layer.outputs == 1 ? 1 : 0.2F,
          dtype,      device};
}

std::vector<BatchSize> sizes_for(const LayerCase& layer) {
  const ConvolutionProblem voxel = problem_of(layer, 1, {1, 1, 1}, DType::f32);
  const int64_t products = voxel.all_inputs() * voxel.outputs;
  if (products > 2048) return {{1, {3, 3, 7}}};
  const bool small = products <= (layer.mode == ConvMode::transposed ? 64 : 512);
  return {{1, small ? Extent{5, 19, 24} : Extent{2, 9, 8}}, {3, {3, 2, 7}}, {40, {1, 1, 1}}};
}

GradientExample::GradientExample(const LayerCase& layer, int64_t batch, Extent extent, DType dtype,
                                 Device device)
    : ConvolutionExample(problem_of(layer, batch, extent, dtype, device)),
      output_gradient(noise(problem.output_shape(), dtype, device)) {
  problem.slope = 1;
}

GradientExample GradientExample::in_f64() const {
  GradientExample wide = *this;
  wide.widen();
  wide.output_gradient = widened(output_gradient);
  return wide;
}

Tensor GradientExample::of_input(size_t index, std::optional<Engine> engine) const {
  return input_gradient(problem, index, output_gradient, weight, engine);
}

Tensor GradientExample::of_weight(std::optional<Engine> engine) const {
  Tensor into = weight.clone();  // not zeros, so that adding to it shows
  weight_gradient(problem, inputs, output_gradient, into, engine);
  return into;
}

}  // namespace dtunet::test
