#include "train/criterion.hpp"

#include <algorithm>
#include <utility>

#include "autograd/arithmetic.hpp"
#include "autograd/simple_skeleton.hpp"
#include "autograd/soft_skeleton.hpp"
#include "kernels/device/random.cuh"
#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "kernels/skeleton/soft.hpp"

namespace dtunet::train {

using autograd::Variable;
using models::Target;

Criterion::Criterion(const CriterionOptions& options, models::Architecture::Kind architecture,
                     Stage stage, Batch batch, kernels::ProcessGroup process_group)
    : options_(options),
      second_paper_(has_instance_norm(architecture)),
      stage_(stage),
      batch_(std::move(batch)),
      process_group_(std::move(process_group)) {
  const Device device = batch_.image.device();
  if (options.onset_steps > 0) onset_ = Tensor::zeros({1}, DType::f32, device);
  if (options.loss == Loss::cldice_euler || options.loss == Loss::cldice_boolean)
    noise_keys_ = Tensor::zeros({batch_.image.size(0)}, DType::i64, device);
}

void Criterion::prepare(int64_t step_from_0) const {
  if (onset_.defined())
    kernels::fill(onset_, std::min(static_cast<double>(step_from_0) / options_.onset_steps, 1.0));
  if (!noise_keys_.defined()) return;
  // A patch's noise follows its place in the run, however many ranks share the batch.
  std::vector<int64_t> keys(noise_keys_.count());
  int64_t patch = (step_from_0 * process_group_.world_size + options_.rank) * std::ssize(keys);
  const uint64_t seed = kernels::random_key(options_.seed, "skeleton noise");
  for (int64_t& key : keys) key = static_cast<int64_t>(kernels::random_bits(seed, patch++));
  noise_keys_.copy_from(Tensor::from(keys, noise_keys_.shape()));
}

Variable Criterion::operator()(const std::vector<Variable>& logits) const {
  const kernels::LayerScope scope(kernels::LayerName("loss"));
  Variable loss = main_loss(logits);
  if (options_.cross_entropy_weight == 0 || stage_ == Stage::skeleton) return loss;
  return loss + affine(autograd::binary_cross_entropy_with_logits(logits[0], batch_.lumen,
                                                                  batch_.region, process_group_),
                       options_.cross_entropy_weight, 0);
}

Variable Criterion::main_loss(const std::vector<Variable>& logits) const {
  const auto& [image, lumen, centerline, region, map] = batch_;
  if (logits.size() == 2 && second_paper_ && options_.loss == Loss::usual) {
    return overlap({.lumen_dice = 1,
                    .centerline_dice = options_.skeleton_weight,
                    .cldice = options_.cldice_weight},
                   logits, {lumen, centerline});
  }
  if (logits.size() == 2) {
    return autograd::topology_aware_loss(logits[0], logits[1], lumen, centerline, region,
                                         options_.alpha, process_group_);
  }
  if (skeletonises(options_.loss)) return with_skeleton(logits[0]);
  if (options_.loss == Loss::skeleton_recall) {
    return overlap({.lumen_dice = 1, .skeleton_recall = options_.recall_weight}, logits,
                   {lumen, centerline});
  }
  if (options_.target == Target::distance || options_.target == Target::heatmap)
    return autograd::sigmoid_mse_loss(logits[0], map, region, process_group_);
  const bool learns_line = options_.target == Target::centerline || stage_ == Stage::skeleton;
  return overlap({.lumen_dice = 1}, logits, {learns_line ? centerline : lumen});
}

Variable Criterion::overlap(kernels::Overlaps terms, const std::vector<Variable>& outputs,
                            const std::vector<Tensor>& labels) const {
  terms.per_sample = second_paper_;
  terms.squares = !second_paper_;
  return autograd::overlap_loss(terms, outputs, labels, batch_.region, process_group_);
}

Variable Criterion::with_skeleton(const Variable& logits) const {
  // In bf16 most probabilities would be equal, and the soft skeleton lives on their differences.
  const Variable probability = sigmoid(convert(logits, DType::f32));
  const Variable to_thin = options_.skeleton_gradient ? probability : Variable(probability.value());
  const int iterations = options_.iterations;
  Variable skeleton;
  Tensor truth = batch_.centerline;
  if (options_.loss == Loss::cldice_soft) {
    skeleton = autograd::soft_skeleton(to_thin, iterations);
    if (second_paper_) truth = kernels::soft_skeleton_of_mask(batch_.lumen, iterations);
  } else {
    const auto test = options_.loss == Loss::cldice_euler ? kernels::SimpleTest::euler
                                                          : kernels::SimpleTest::boolean;
    skeleton = autograd::simple_skeleton(to_thin, test, iterations, noise_keys_);
    if (second_paper_) truth = kernels::simple_skeleton_of_mask(batch_.lumen, test, iterations);
  }
  return overlap({.lumen_dice = 1 - options_.alpha,
                  .cldice = options_.alpha,
                  .on_logits = false,
                  .cldice_onset = onset_},
                 {probability, skeleton}, {batch_.lumen, truth});
}

}  // namespace dtunet::train
