#include "train/sampling/patch_source.hpp"

#include "kernels/runtime/expect.hpp"
#include "tensor/error.hpp"

namespace dtunet::train {

using models::Target;

Batch blank_batch(const models::Settings& settings, const SamplerOptions& options) {
  if (options.ranks < 1 || options.batch < 1 || options.batch % options.ranks != 0) {
    fail("a batch of {} cannot be shared among {} processes; choose a multiple of their number",
         options.batch, options.ranks);
  }
  kernels::expect_within("the rank", options.rank, 0, options.ranks - 1);
  kernels::expect_within("the size of the elastic deformation", options.elastic, 0, 100);
  const auto& [d, h, w] = settings.window;
  kernels::expect_voxels({d, h, w});
  const Shape shape{options.batch / options.ranks, d, h, w, 1};
  const auto zeros = [&](DType dtype) { return Tensor::zeros(shape, dtype, options.device); };
  const bool has_map = settings.target == Target::distance || settings.target == Target::heatmap;
  return {zeros(options.precision), zeros(DType::u8), zeros(DType::u8), zeros(DType::u8),
          has_map ? zeros(DType::f32) : Tensor()};
}

}  // namespace dtunet::train
