#include "models/cascade.hpp"

#include "autograd/arithmetic.hpp"
#include "kernels/nn/elementwise.hpp"
#include "tensor/error.hpp"

namespace dtunet::models {

Cascade::Cascade(layers::Parameters& parameters, const Architecture& architecture)
    : segmentation_(parameters, kSegmentation, 1, architecture.width),
      skeleton_(parameters, kSkeleton, 2, architecture.width),
      input_(architecture.skeleton_input) {}

std::vector<Variable> Cascade::operator()(const Variable& images, Outputs outputs) {
  expect_halvable(images.value());
  const Variable lumen = segmentation_({images});
  if (outputs == Outputs::first) return {lumen};
  const layers::LayerScope scope(layers::LayerName(kSkeleton + "input"));
  return {lumen,
          skeleton_of(images, input_ == SkeletonInput::image_logits ? lumen : sigmoid(lumen))};
}

Variable Cascade::skeleton_of_mask(const Variable& images, const Tensor& lumen) {
  expect_halvable(images.value());
  if (input_ == SkeletonInput::image_logits) {
    fail("this skeleton network takes logits, so it cannot learn from masks; leave that stage out");
  }
  return skeleton_of(images, kernels::convert(lumen, images.value().dtype()));
}

Variable Cascade::skeleton_of(const Variable& images, const Variable& lumen) {
  return input_ == SkeletonInput::probability_image ? skeleton_({lumen, images})
                                                    : skeleton_({images, lumen});
}

}  // namespace dtunet::models
