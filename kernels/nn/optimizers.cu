#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/nn/optimizers.hpp"

namespace dtunet::kernels {
namespace {

constexpr double kMeanDecay = 0.9;
constexpr double kSquareDecay = 0.999;
constexpr float kEpsilon = 1e-8F;

/// What this step's kernel multiplies by.
enum Factor { kLr, kAdamStepSize, kAdamDeviation, kFactors };

struct CountStep {
  LrSchedule schedule;
  double* steps;
  float* factors;

  DTUNET_HD void operator()(int64_t /*only*/) const {
    const double spent = schedule.decay_steps > 0 ? *steps / schedule.decay_steps : 0;
    const double lr = schedule.lr * std::fmax(1 - spent, 0.0);
    *steps += 1;
    factors[kLr] = static_cast<float>(lr);
    // Adam's bias correction: both averages start at zero.
    factors[kAdamStepSize] = static_cast<float>(lr / (1 - std::pow(kMeanDecay, *steps)));
    factors[kAdamDeviation] = static_cast<float>(1 / std::sqrt(1 - std::pow(kSquareDecay, *steps)));
  }
};

Tensor count_step(const OptimizerBuffers& buffers, LrSchedule schedule) {
  Tensor factors = Tensor::empty({kFactors}, DType::f32, buffers.steps.device());
  for_each({"schedule", factors.bytes()}, factors.device(), {1},
           CountStep{schedule, buffers.steps.data<double>(), factors.data<float>()});
  return factors;
}

struct Adam {
  float* __restrict__ weights;
  float* __restrict__ gradients;
  float* __restrict__ means;
  float* __restrict__ squares;
  const float* __restrict__ factors;
  float weight_decay;

  DTUNET_HD void operator()(int64_t i) const {
    const float gradient = gradients[i] + weight_decay * weights[i];
    const float mean = means[i] + static_cast<float>(1 - kMeanDecay) * (gradient - means[i]);
    const float square =
        squares[i] + static_cast<float>(1 - kSquareDecay) * (gradient * gradient - squares[i]);
    weights[i] -=
        factors[kAdamStepSize] * mean / (std::sqrt(square) * factors[kAdamDeviation] + kEpsilon);
    means[i] = mean;
    squares[i] = square;
    gradients[i] = 0;
  }
};

struct Nesterov {
  float* __restrict__ weights;
  float* __restrict__ gradients;
  float* __restrict__ velocities;
  const float* __restrict__ factors;
  float momentum;
  float weight_decay;

  DTUNET_HD void operator()(int64_t i) const {
    const float gradient = gradients[i] + weight_decay * weights[i];
    const float velocity = momentum * velocities[i] + gradient;
    weights[i] -= factors[kLr] * (gradient + momentum * velocity);
    velocities[i] = velocity;
    gradients[i] = 0;
  }
};

}  // namespace

void adam(const OptimizerBuffers& buffers, LrSchedule schedule, double weight_decay) {
  const Tensor factors = count_step(buffers, schedule);
  for_each({"adam", 8 * buffers.weights.bytes()}, buffers.weights.device(),
           {buffers.weights.count()},
           Adam{buffers.weights.data<float>(), buffers.gradients.data<float>(),
                buffers.state.at(0).data<float>(), buffers.state.at(1).data<float>(),
                factors.data<float>(), static_cast<float>(weight_decay)});
}

void sgd(const OptimizerBuffers& buffers, LrSchedule schedule, double momentum,
         double weight_decay) {
  const Tensor factors = count_step(buffers, schedule);
  for_each({"sgd", 6 * buffers.weights.bytes()}, buffers.weights.device(),
           {buffers.weights.count()},
           Nesterov{buffers.weights.data<float>(), buffers.gradients.data<float>(),
                    buffers.state.at(0).data<float>(), factors.data<float>(),
                    static_cast<float>(momentum), static_cast<float>(weight_decay)});
}

}  // namespace dtunet::kernels
