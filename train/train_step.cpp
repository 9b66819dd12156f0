#include "train/train_step.hpp"

#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/capture.hpp"
#include "layers/optimizer.hpp"
#include "models/cascade.hpp"
#include "tensor/error.hpp"
#include "train/criterion.hpp"

namespace dtunet::train {
namespace {

using layers::Parameters;
using layers::StateDict;
using layers::Variable;
using models::Cascade;

using Forward = std::function<std::vector<Variable>(const Batch&)>;

Forward forward_of(Parameters& parameters, const TrainStepOptions& options) {
  if (options.stage == Stage::skeleton) {
    return [cascade =
                std::make_shared<Cascade>(parameters, options.architecture)](const Batch& batch) {
      return std::vector{cascade->skeleton_of_mask(batch.image, batch.lumen)};
    };
  }
  const auto outputs =
      options.stage == Stage::whole ? models::Outputs::all : models::Outputs::first;
  return [network = make_network(parameters, options.architecture), outputs](const Batch& batch) {
    return network(batch.image, outputs);
  };
}

Parameters for_training(StateDict weights, const TrainStepOptions& options,
                        const Tensor& norms_settled, Device device) {
  Parameters parameters(std::move(weights), DType::f32, device);
  parameters.training = {options.frozen, options.process_group, norms_settled};
  // The network that a stage does not run must not shrink by weight decay.
  if (options.stage != Stage::whole) {
    parameters.training->frozen.push_back(options.stage == Stage::skeleton ? Cascade::kSegmentation
                                                                           : Cascade::kSkeleton);
  }
  return parameters;
}

}  // namespace

struct TrainStep::Parts {
  Parts(const TrainStepOptions& options, const StateDict& weights, const Batch& batch)
      : criterion(options.criterion, options.architecture.kind, options.stage, batch,
                  options.process_group),
        settle_norms_after(options.settle_norms_after),
        norms_settled(settle_norms_after ? Tensor::zeros({1}, DType::f32, batch.image.device())
                                         : Tensor()),
        parameters(for_training(weights, options, norms_settled, batch.image.device())),
        forward(forward_of(parameters, options)),
        optimizer(parameters.named_parameters(), options.optimizer) {
    capture.emplace(batch.image.device(), [this, options, batch] {
      const Variable loss = criterion(forward(batch));
      autograd::backward(loss);
      optimizer.step(options.process_group);
      return loss.value();
    });
  }

  Criterion criterion;
  std::optional<int64_t> settle_norms_after;
  Tensor norms_settled;
  Parameters parameters;
  Forward forward;
  layers::Optimizer optimizer;
  std::optional<kernels::Capture> capture;
};

StateDict initial_weights(const models::Architecture& architecture, uint64_t seed) {
  Parameters parameters(seed, DType::f32, Device::cpu());
  make_network(parameters, architecture);
  return parameters.state_dict();
}

TrainStep::TrainStep(const TrainStepOptions& options, const StateDict& weights, const Batch& batch)
    : parts_(std::make_unique<Parts>(options, weights, batch)) {}

TrainStep::~TrainStep() = default;

const Tensor& TrainStep::step(int64_t number) {
  if (const auto& after = parts_->settle_norms_after)
    kernels::fill(parts_->norms_settled, number >= *after ? 1 : 0);
  parts_->criterion.prepare(number);
  parts_->optimizer.set_steps(number);
  return parts_->capture->replay();
}

const std::vector<kernels::Launch>& TrainStep::launches() const {
  return parts_->capture->launches();
}

StateDict TrainStep::weights() const {
  StateDict copies;
  for (const auto& [name, tensor] : parts_->parameters.state_dict())
    copies[name] = tensor.clone().to(Device::cpu());
  return copies;
}

StateDict TrainStep::optimizer_state() const { return parts_->optimizer.state(); }

void TrainStep::restore_optimizer(const StateDict& state) { parts_->optimizer.restore(state); }

}  // namespace dtunet::train
