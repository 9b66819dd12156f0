// Launches the kernels of march.cuh and correlate.cuh.

#include <cudaTypedefs.h>

#include "kernels/conv/engines.hpp"
#include "kernels/conv/hopper/correlate.cuh"
#include "kernels/conv/hopper/cuda/ptx.cuh"
#include "kernels/conv/hopper/march.cuh"
#include "tensor/cuda/runtime.hpp"
#include "tensor/gpu.hpp"

namespace dtunet::kernels {
namespace hopper {

template <int Chunk, int Slice, Sampling Mode, bool Measured>
__global__ void __launch_bounds__(kThreads, 1)
    convolve(const __grid_constant__ CUtensorMap first_input,
             const __grid_constant__ CUtensorMap second_input, const __grid_constant__ Pass pass) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) uint4 shared[];
  Ptx machine{shared, &first_input, &second_input};
  March<Ptx, Chunk, Slice, Mode, Measured>(machine, pass)();
#else
  __trap();  // a missing sm_90a build must not pass for an empty result
#endif
}

template <int Channels, int Stride>
__global__ void __launch_bounds__((Brick{Channels, Stride}.threads()), 1)
    correlate(const __grid_constant__ CUtensorMap input,
              const __grid_constant__ CUtensorMap output_gradient,
              const __grid_constant__ GradientPlan plan, float* shares) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(1024) uint4 shared[];
  Ptx machine{shared, &input, &output_gradient};
  Correlate<Ptx, Channels, Stride>(machine, plan, shares)();
#else
  __trap();
#endif
}

namespace {

bool is_hopper(Device device) {
  return device.is_cuda() && gpu::properties(device.index()).capability == 90;
}

template <class Kernel>
void reserve_shared_memory(Kernel kernel, Device device) {
  gpu::select(device.index());
  gpu::check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes),
      "reserving shared memory");
}

/// Through the runtime, so that the program starts on a machine without the driver's library.
PFN_cuTensorMapEncodeTiled_v12000 find_encoder() {
  void* function = nullptr;
  gpu::check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                              cudaEnableDefault),
             "finding the driver's TMA support");
  if (function == nullptr) fail("the GPU's driver has no TMA support; update it");
  return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
}

CUtensorMap tile_map(void* address, const Shape& shape, TileBox tile) {
  static const auto encode = find_encoder();
  cuuint64_t sizes[5];
  cuuint64_t strides[5];  // of the axes after the first
  cuuint64_t stride = sizeof(BFloat16);
  for (int axis = 0; axis < 5; ++axis) {
    sizes[axis] = shape[4 - axis];
    strides[axis] = stride *= sizes[axis];
  }
  const cuuint32_t box[] = {
      static_cast<cuuint32_t>(tile.channels), static_cast<cuuint32_t>(tile.width),
      static_cast<cuuint32_t>(tile.height), static_cast<cuuint32_t>(tile.depth), 1};
  const cuuint32_t steps[] = {1, 1, 1, 1, 1};
  CUtensorMap map;
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 5, address, sizes, strides, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE,
             tile.channels == 32 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_32B,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    fail("the driver refused a tensor map for {} (error {})", to_string(shape),
         static_cast<int>(status));
  }
  return map;
}

class HopperConvolution final : public Convolution {
 public:
  explicit HopperConvolution(const ConvolutionProblem& problem)
      : Convolution(problem),
        plan_(problem, gpu::properties(problem.device.index()).multiprocessors) {
    for (const bool measured : {false, true}) {
      with_constants(plan_.tiling, problem.sampling, measured,
                     [&]<int Chunk, int Slice, Sampling Mode, bool Measured>() {
                       kernels_[Measured] = convolve<Chunk, Slice, Mode, Measured>;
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

// From 128 outputs on, cuDNN fills the tensor cores too. But the built-in models' few such layers
// are small, and taking them spares `extract` the loading of cuDNN.
bool hopper_wins(const ConvolutionProblem& problem) {
  // At stride 2 it takes the layers that widen, as a U-Net's do. DTUNet's, in the gradients of its
  // transposed layers, stay with cuDNN, so that its checkpoints resume to the same bits.
  if (problem.sampling == Sampling::halving)
    return problem.outputs > problem.all_inputs() && problem.outputs <= 128;
  const bool small_and_folded = problem.extent.voxels() <= 512 && problem.slope != 1;
  return problem.outputs <= (small_and_folded ? 128 : 64);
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
  with_constants(plan.brick,
                 [&]<int Channels, int Stride>() { kernel = correlate<Channels, Stride>; });
  reserve_shared_memory(kernel, problem.device);
  return [problem, plan, kernel](const Tensor& input, const Tensor& output_gradient,
                                 const Filter& into) {
    const Tensor shares = Tensor::empty(plan.shares_shape(), DType::f32, problem.device);
    launch(weight_gradient_info(problem, "hopper"), problem.device,
           [problem, plan, kernel, x = input.raw(), dy = output_gradient.raw(),
            sums = shares.data<float>()] {
             const dim3 grid(plan.blocks, plan.slices);
             kernel<<<grid, plan.brick.threads(), plan.brick.shared_bytes(), gpu::stream()>>>(
                 tile_map(x, tiled_shape(problem, 0), plan.brick.input_box()),
                 tile_map(dy, problem.output_shape(), plan.brick.gradient_box()), plan, sums);
           });
    add_shares(shares, into);
  };
}

}  // namespace dtunet::kernels
