#include "train/learner.hpp"

#include "kernels/nn/elementwise.hpp"
#include "kernels/recording.hpp"
#include "layers/optimiser.hpp"
#include "models/cascade.hpp"
#include "tensor/error.hpp"
#include "train/objective.hpp"

namespace dtunet::train {
namespace {

using layers::Parameters;
using layers::StateDict;
using layers::Variable;
using models::Cascade;

using Forward = std::function<std::vector<Variable>(const Batch&)>;

Forward forward_of(Parameters& parameters, const LearnerOptions& options) {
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

Parameters for_training(StateDict weights, const LearnerOptions& options, Device device) {
  Parameters parameters(std::move(weights), DType::f32, device);
  parameters.training = {options.frozen, options.peers};
  // The network that a stage does not run must not shrink by weight decay.
  if (options.stage != Stage::whole) {
    parameters.training->frozen.push_back(options.stage == Stage::skeleton ? Cascade::kSegmentation
                                                                           : Cascade::kSkeleton);
  }
  return parameters;
}

/// Those of the weights that the optimiser is to change.
StateDict learned_part(const StateDict& weights, const LearnerOptions& options) {
  Parameters parameters = for_training(weights, options, Device::cpu());
  make_network(parameters, options.architecture);
  StateDict learned;
  for (const auto& [name, parameter] : parameters.learned()) learned[name] = parameter.value();
  if (learned.empty()) fail("every parameter is frozen, so there is nothing to train");
  return learned;
}

/// The optimiser's weights, and copies of the rest: training overwrites running statistics.
StateDict completed(StateDict learned, const StateDict& all) {
  for (const auto& [name, tensor] : all) {
    if (!learned.contains(name)) learned[name] = tensor.clone();
  }
  return learned;
}

}  // namespace

struct Learner::Parts {
  Parts(const LearnerOptions& options, const StateDict& weights, const Batch& batch)
      : objective(options.objective, options.architecture.kind, options.stage, batch,
                  options.peers),
        optimiser(learned_part(weights, options), options.optimiser, batch.image.device()),
        parameters(
            for_training(completed(optimiser.weights(), weights), options, batch.image.device())),
        settle_norms_after(options.settle_norms_after) {
    if (settle_norms_after) norms_settled = Tensor::zeros({1}, DType::f32, batch.image.device());
    parameters.training.value().norms_settled = norms_settled;
    forward = forward_of(parameters, options);
    optimiser.attach(parameters.learned());
    recording.emplace(batch.image.device(), [this, options, batch] {
      const Variable loss = objective(forward(batch));
      autograd::backward(loss);
      optimiser.step(options.peers);
      return loss.value();
    });
  }

  Objective objective;
  layers::Optimiser optimiser;
  Parameters parameters;
  std::optional<int64_t> settle_norms_after;
  Tensor norms_settled;
  Forward forward;
  std::optional<kernels::Recording> recording;
};

StateDict initial_weights(const models::Architecture& architecture, uint64_t seed) {
  Parameters parameters(seed, DType::f32, Device::cpu());
  make_network(parameters, architecture);
  return parameters.taken();
}

Learner::Learner(const LearnerOptions& options, const StateDict& weights, const Batch& batch)
    : parts_(std::make_unique<Parts>(options, weights, batch)) {}

Learner::~Learner() = default;

const Tensor& Learner::step(int64_t number) {
  if (const auto& after = parts_->settle_norms_after)
    kernels::fill(parts_->norms_settled, number >= *after ? 1 : 0);
  parts_->objective.prepare(number);
  parts_->optimiser.prepare(number);
  return parts_->recording->replay();
}

const std::vector<kernels::Launch>& Learner::launches() const {
  return parts_->recording->launches();
}

StateDict Learner::weights() const {
  StateDict copies;
  for (const auto& [name, tensor] : parts_->parameters.taken())
    copies[name] = tensor.clone().to(Device::cpu());
  return copies;
}

StateDict Learner::optimiser_state() const { return parts_->optimiser.state(); }

void Learner::restore_optimiser(const StateDict& state) { parts_->optimiser.restore(state); }

}  // namespace dtunet::train
