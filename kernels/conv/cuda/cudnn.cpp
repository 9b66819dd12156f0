// Convolution through cuDNN. Its engines that fuse a leaky ReLU compile at run time, which costs
// seconds in every process, so each input is convolved bare and one kernel of ours does the rest.

#include "kernels/conv/cuda/cudnn_graph.hpp"
#include "kernels/conv/engines.hpp"
#include "kernels/conv/filter.hpp"
#include "kernels/nn/elementwise.hpp"

namespace dtunet::kernels {
namespace {

/// `plan` must outlive a capture of the launch.
void launch_plan(KernelInfo info, const CudnnPlan& plan, const Tensor& input, const Tensor& filter,
                 const Tensor& output) {
  // One byte more, so that cuDNN is never given a null address.
  const Tensor workspace = Tensor::empty({plan.workspace_bytes() + 1}, DType::u8, input.device());
  launch(std::move(info), input.device(),
         [&plan, x = input.raw(), w = filter.raw(), y = output.raw(), scratch = workspace.raw()] {
           plan.execute(x, w, y, scratch);
         });
}

class CudnnConvolution final : public Convolution {
 public:
  explicit CudnnConvolution(const ConvolutionProblem& problem)
      : Convolution(problem), zeros_(Tensor::zeros({problem.outputs}, DType::f32, problem.device)) {
    for (size_t i = 0; i < problem.inputs.size(); ++i)
      plans_.emplace_back(problem.for_input(i), CudnnPlan::Writes::output);
  }

 private:
  std::vector<Tensor> pack(const Filter& filter) const override {
    const ConvolutionProblem& p = problem();
    const FilterOrder order = p.mode == ConvMode::transposed ? FilterOrder::input_tap_output
                                                             : FilterOrder::output_tap_input;
    std::vector<Tensor> filters(plans_.size());
    for (size_t i = 0; i < plans_.size(); ++i) {
      filters[i] = pack_filter(filter.for_input(p, i), order, p.dtype);
    }
    return filters;
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    const ConvolutionProblem& p = problem();
    const auto conv3d = [&](size_t i, const Tensor& share) {
      launch_plan(p.kernel_info("cudnn", p.inputs[i]), plans_[i], inputs[i], packed.filters[i],
                  share);
    };
    conv3d(0, output);
    Tensor second_share;
    if (inputs.size() == 2) {
      second_share = Tensor::empty(output.shape(), output.dtype(), output.device());
      conv3d(1, second_share);
    }
    if (packed.bias.defined() || second_share.defined() || p.slope != 1) {
      add_bias_and_activate(output, second_share, packed.bias.defined() ? packed.bias : zeros_,
                            p.slope);
    }
  }

  Tensor zeros_;  // for a bias that is absent
  std::vector<CudnnPlan> plans_;
};

}  // namespace

bool cudnn_supports(const ConvolutionProblem& problem) {
  return problem.device.is_cuda() && problem.dtype != DType::f64;
}

std::unique_ptr<Convolution> make_cudnn(const ConvolutionProblem& problem) {
  return std::make_unique<CudnnConvolution>(problem);
}

// cuDNN's compiled engines sum in fp32 and give the result in the activations' type.
WeightGradient make_cudnn_gradient(const ConvolutionProblem& problem) {
  return [p = problem, plan = CudnnPlan(problem, CudnnPlan::Writes::filter)](
             const Tensor& input, const Tensor& output_gradient, const Filter& into) {
    const Tensor dense = Tensor::empty({1, p.outputs, kTaps, p.inputs[0]}, p.dtype, p.device);
    launch_plan(weight_gradient_info(p, "cudnn"), plan, input, dense, output_gradient);
    add_shares(dense, into);
  };
}

}  // namespace dtunet::kernels
