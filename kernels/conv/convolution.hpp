#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "kernels/device/extent.hpp"
#include "kernels/runtime/launch.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::kernels {

constexpr int kTaps = 27;

/// How a 3x3x3 convolution's output grid relates to its input's. Weights are in PyTorch's layouts.
enum class ConvMode {
  stride1,     // stride 1, padding 1; the weight is [outputs, inputs, 3, 3, 3]
  transposed,  // transposed, stride 2, padding 1, output padding 1; [inputs, outputs, 3, 3, 3]
  stride2,     // stride 2, padding 1; [outputs, inputs, 3, 3, 3]
};

/// `leaky_relu(conv3d(concatenate(inputs)) + bias)`, at fixed sizes. Neither the concatenation
/// nor the value before the activation is stored.
struct ConvolutionProblem {
  ConvMode mode = ConvMode::stride1;
  int64_t batch = 1;
  Extent extent{};                // of the inputs
  std::vector<int64_t> inputs{};  // channels of each, for one or two
  int64_t outputs = 0;
  float slope = 1;  // 1 for no activation
  DType dtype = DType::f32;
  Device device = Device::cpu();

  bool operator==(const ConvolutionProblem&) const = default;

  int64_t all_inputs() const;
  Extent output_extent() const;
  Shape input_shape(size_t index) const;
  Shape output_shape() const;
  Shape weight_shape() const;

  /// The share of input number `index` in the sum, with no activation.
  ConvolutionProblem for_input(size_t index) const;
  /// The data gradient (dgrad) for input number `index`, as a convolution.
  ConvolutionProblem adjoint(size_t index) const;

  // Each fails, naming the argument, unless it suits the problem.
  void expect_valid() const;
  void expect_inputs(const std::vector<Tensor>& tensors) const;
  void expect_weight(const Tensor& weight) const;
  void expect_bias(const Tensor& bias) const;

  /// For a launch that handles `channels` of the input channels.
  KernelInfo kernel_info(std::string_view engine, int64_t channels) const;
};

enum class Engine {
  plain,        // the defining loop: any problem, on either device, slowly
  one_channel,  // one channel in each input, or one output, on either device
  onednn,       // any CPU
  avx512,       // our kernels for CPUs with AVX-512 BF16
  avx2,         // and those for fp32 with AVX2
  cudnn,        // any GPU
  hopper,       // our tensor-core kernel for narrow layers
  hopper_wide,  // and the one for wide layers and small planes
};

/// Those of this build, best first.
std::vector<Engine> all_engines();
std::string_view name_of(Engine engine);
bool supports(Engine engine, const ConvolutionProblem& problem);

/// The fastest engine for the problem, by rule and with no search.
Engine best_engine(const ConvolutionProblem& problem);

struct Filter;

/// One problem bound to one engine, which packs the weights in the order that it reads them.
class Convolution {
 public:
  static std::unique_ptr<Convolution> create(const ConvolutionProblem& problem, Engine engine);
  virtual ~Convolution() = default;

  /// Packs the parameters, which are on the problem's device in the type of its sums. The bias
  /// may be absent.
  void load(const Tensor& weight, const Tensor& bias);

  /// The launches point into this object, so it must outlive a capture of them. `moments`,
  /// unless null, is set to the output's `moments_of`, perhaps in other pieces.
  Tensor operator()(const std::vector<Tensor>& inputs, Tensor* moments = nullptr) const;

  /// For weights that change: packs them for this one call and keeps nothing.
  Tensor apply(const Filter& filter, const Tensor& bias, const std::vector<Tensor>& inputs,
               Tensor* moments = nullptr) const;

  const ConvolutionProblem& problem() const { return problem_; }

 protected:
  /// Parameters as an engine reads them.
  struct Packed {
    std::vector<Tensor> filters;
    Tensor bias;  // may be absent
  };

  explicit Convolution(ConvolutionProblem problem) : problem_(std::move(problem)) {}

  /// Runs, and returns the output's moments. Unless an engine does better, it reads them back.
  virtual Tensor run_and_measure(const Packed& packed, const std::vector<Tensor>& inputs,
                                 const Tensor& output) const;

 private:
  virtual std::vector<Tensor> pack(const Filter& filter) const = 0;
  virtual void run(const Packed& packed, const std::vector<Tensor>& inputs,
                   const Tensor& output) const = 0;

  Tensor output_of(const Packed& packed, const std::vector<Tensor>& inputs, Tensor* moments) const;

  ConvolutionProblem problem_;
  Packed loaded_;
};

}  // namespace dtunet::kernels
