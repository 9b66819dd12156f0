// Launches the kernel of wide.cuh.

#include "kernels/conv/engines.hpp"
#include "kernels/conv/hopper/cuda/ptx.cuh"
#include "kernels/conv/hopper/cuda/setup.hpp"
#include "kernels/conv/hopper/wide.cuh"

namespace dtunet::kernels {
namespace hopper {

template <int Slice, ConvMode Mode>
__global__ void __launch_bounds__(kThreads, 1)
    fprop_wide(const __grid_constant__ CUtensorMap first_input,
               const __grid_constant__ CUtensorMap second_input,
               const __grid_constant__ CUtensorMap weights, const __grid_constant__ WidePlan plan,
               const float* bias, BFloat16* output) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) uint4 shared[];
  Ptx machine{shared, &first_input, &second_input, &weights};
  Wide<Ptx, Slice, Mode>(machine, plan, bias, output)();
#else
  __trap();  // a missing sm_90a build must not pass for an empty result
#endif
}

namespace {

class WideConvolution final : public Convolution {
 public:
  explicit WideConvolution(const ConvolutionProblem& problem)
      : Convolution(problem),
        plan_(problem, gpu::properties(problem.device.index()).multiprocessors) {
    with_constants(plan_.tiling, problem.mode,
                   [&]<int Slice, ConvMode Mode>() { kernel_ = fprop_wide<Slice, Mode>; });
    reserve_shared_memory(kernel_, problem.device);
  }

 private:
  std::vector<Tensor> pack(const Filter& filter) const override { return {plan_.pack(filter)}; }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    launch(problem().kernel_info("hopper_wide", problem().all_inputs()), problem().device,
           [this, first = inputs.front().raw(), second = inputs.back().raw(),
            weights = packed.filters[0].raw(), bias = packed.bias.data<float>(),
            result = output.data<BFloat16>()] { queue(first, second, weights, bias, result); });
  }

  void queue(void* first, void* second, void* weights, const float* bias, BFloat16* output) const {
    const ConvolutionProblem& p = problem();
    const dim3 grid(plan_.blocks, plan_.slices);
    kernel_<<<grid, kThreads, plan_.tiling.shared_bytes(), gpu::stream()>>>(
        tile_map(first, p.input_shape(0), WideTiling::input_box()),
        tile_map(second, p.input_shape(p.inputs.size() - 1), WideTiling::input_box()),
        tile_map(weights, plan_.packed_shape(), plan_.tiling.weight_box()), plan_, bias, output);
  }

  WidePlan plan_;
  void (*kernel_)(CUtensorMap, CUtensorMap, CUtensorMap, WidePlan, const float*,
                  BFloat16*) = nullptr;
};

}  // namespace
}  // namespace hopper

bool hopper_wide_supports(const ConvolutionProblem& problem) {
  return hopper::is_hopper(problem.device) && hopper::WidePlan::fits(problem);
}

std::unique_ptr<Convolution> make_hopper_wide(const ConvolutionProblem& problem) {
  return std::make_unique<hopper::WideConvolution>(problem);
}

}  // namespace dtunet::kernels
