// Launches the kernels of fprop.cuh and wgrad.cuh.

#include "kernels/conv/engines.hpp"
#include "kernels/conv/hopper/cuda/ptx.cuh"
#include "kernels/conv/hopper/cuda/setup.hpp"
#include "kernels/conv/hopper/fprop.cuh"
#include "kernels/conv/hopper/wgrad.cuh"

namespace dtunet::kernels {
namespace hopper {

template <int Chunk, int Slice, ConvMode Mode, bool Measured>
__global__ void __launch_bounds__(kThreads, 1)
    fprop(const __grid_constant__ CUtensorMap first_input,
          const __grid_constant__ CUtensorMap second_input, const __grid_constant__ Pass pass) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) uint4 shared[];
  Ptx machine{shared, &first_input, &second_input};
  Fprop<Ptx, Chunk, Slice, Mode, Measured>(machine, pass)();
#else
  __trap();  // a missing sm_90a build must not pass for an empty result
#endif
}

template <int Channels, int Stride>
__global__ void __launch_bounds__((Brick{Channels, Stride}.threads()), 1)
    wgrad(const __grid_constant__ CUtensorMap input,
          const __grid_constant__ CUtensorMap output_gradient,
          const __grid_constant__ GradientPlan plan, float* shares) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) uint4 shared[];
  Ptx machine{shared, &input, &output_gradient};
  Wgrad<Ptx, Channels, Stride>(machine, plan, shares)();
#else
  __trap();
#endif
}

namespace {

class HopperConvolution final : public Convolution {
 public:
  explicit HopperConvolution(const ConvolutionProblem& problem)
      : Convolution(problem),
        plan_(problem, gpu::properties(problem.device.index()).multiprocessors) {
    for (const bool measured : {false, true}) {
      with_constants(plan_.tiling, problem.mode, measured,
                     [&]<int Chunk, int Slice, ConvMode Mode, bool Measured>() {
                       kernels_[Measured] = fprop<Chunk, Slice, Mode, Measured>;
                       reserve_shared_memory(kernels_[Measured], problem.device);
                     });
    }
  }

 private:
  std::vector<Tensor> pack(const Filter& filter) const override { return {plan_.pack(filter)}; }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    launch_passes(packed, inputs, output, {});
  }

  Tensor run_and_measure(const Packed& packed, const std::vector<Tensor>& inputs,
                         const Tensor& output) const override {
    if (!plan_.can_measure(packed.bias))
      return Convolution::run_and_measure(packed, inputs, output);
    Tensor moments = Tensor::empty(plan_.moments_shape(), DType::f32, output.device());
    launch_passes(packed, inputs, output, moments);
    return moments;
  }

  void launch_passes(const Packed& packed, const std::vector<Tensor>& inputs, const Tensor& output,
                     const Tensor& moments) const {
    const ConvolutionProblem& p = problem();
    for (const Pass& pass : plan_.passes(packed.filters[0], packed.bias, output, moments)) {
      launch(p.kernel_info("hopper", p.all_inputs() * pass.chunks / pass.all_chunks), p.device,
             [this, pass, first = inputs.front().raw(), second = inputs.back().raw()] {
               queue(pass, first, second);
             });
    }
  }

  void queue(const Pass& pass, void* first, void* second) const {
    const ConvolutionProblem& p = problem();
    const dim3 grid(plan_.blocks, plan_.slices);
    const Kernel kernel = kernels_[pass.moments != nullptr];
    kernel<<<grid, kThreads, plan_.tiling.shared_bytes(pass.chunks), gpu::stream()>>>(
        tile_map(first, tiled_shape(p, 0), plan_.tiling.box()),
        tile_map(second, tiled_shape(p, p.inputs.size() - 1), plan_.tiling.box()), pass);
  }

  using Kernel = void (*)(CUtensorMap, CUtensorMap, Pass);

  Plan plan_;
  Kernel kernels_[2] = {};  // without and with moments
};

}  // namespace
}  // namespace hopper

bool hopper_supports(const ConvolutionProblem& problem) {
  return hopper::is_hopper(problem.device) && hopper::Plan::fits(problem);
}

std::unique_ptr<Convolution> make_hopper(const ConvolutionProblem& problem) {
  return std::make_unique<hopper::HopperConvolution>(problem);
}

bool hopper_gradient_supports(const ConvolutionProblem& problem) {
  return hopper::is_hopper(problem.device) && hopper::GradientPlan::fits(problem);
}

WeightGradient make_hopper_gradient(const ConvolutionProblem& problem) {
  using namespace hopper;
  const GradientPlan plan(problem, gpu::properties(problem.device.index()).multiprocessors);
  void (*kernel)(CUtensorMap, CUtensorMap, GradientPlan, float*) = nullptr;
  with_constants(plan.brick, [&]<int Channels, int Stride>() { kernel = wgrad<Channels, Stride>; });
  reserve_shared_memory(kernel, problem.device);
  return [problem, plan, kernel](const Tensor& input, const Tensor& output_gradient,
                                 const Filter& into) {
    const Tensor shares = Tensor::empty(plan.shares_shape(), DType::f32, problem.device);
    launch(weight_gradient_info(problem, "hopper"), problem.device,
           [problem, plan, kernel, x = input.raw(), dy = output_gradient.raw(),
            accumulators = shares.data<float>()] {
             const dim3 grid(plan.blocks, plan.slices);
             kernel<<<grid, plan.brick.threads(), plan.brick.shared_bytes(), gpu::stream()>>>(
                 tile_map(x, tiled_shape(problem, 0), plan.brick.input_box()),
                 tile_map(dy, problem.output_shape(), plan.brick.gradient_box()), plan,
                 accumulators);
           });
    add_shares(shares, into);
  };
}

}  // namespace dtunet::kernels
