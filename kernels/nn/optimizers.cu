#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/nn/optimizers.hpp"

namespace dtunet::kernels {
namespace {

constexpr double kMeanDecay = 0.9;
constexpr double kSquareDecay = 0.999;
constexpr float kEpsilon = 1e-8F;

struct SetSchedule {
  float* schedule;
  float step_size;
  float deviation_correction;

  DTUNET_HD void operator()(int64_t i) const {
    schedule[i] = i == 0 ? step_size : deviation_correction;
  }
};

struct Adam {
  float* __restrict__ weights;
  const float* __restrict__ gradients;
  float* __restrict__ means;
  float* __restrict__ squares;
  const float* __restrict__ schedule;
  float weight_decay;

  DTUNET_HD void operator()(int64_t i) const {
    const float gradient = gradients[i] + weight_decay * weights[i];
    const float mean = means[i] + static_cast<float>(1 - kMeanDecay) * (gradient - means[i]);
    const float square =
        squares[i] + static_cast<float>(1 - kSquareDecay) * (gradient * gradient - squares[i]);
    weights[i] -= schedule[0] * mean / (std::sqrt(square) * schedule[1] + kEpsilon);
    means[i] = mean;
    squares[i] = square;
  }
};

struct Nesterov {
  float* __restrict__ weights;
  const float* __restrict__ gradients;
  float* __restrict__ velocities;
  const float* __restrict__ rate;
  float momentum;
  float weight_decay;

  DTUNET_HD void operator()(int64_t i) const {
    const float gradient = gradients[i] + weight_decay * weights[i];
    const float velocity = momentum * velocities[i] + gradient;
    weights[i] -= *rate * (gradient + momentum * velocity);
    velocities[i] = velocity;
  }
};

}  // namespace

void prepare_adam(const OptimizerBuffers& buffers, int64_t step_from_0, double rate) {
  // Both averages start at zero, so early on they fall short by these factors.
  const auto filled = [&](double decay) {
    return 1 - std::pow(decay, static_cast<double>(step_from_0 + 1));
  };
  for_each(
      {"adam/schedule"}, buffers.schedule.device(), {2},
      SetSchedule{buffers.schedule.data<float>(), static_cast<float>(rate / filled(kMeanDecay)),
                  static_cast<float>(1 / std::sqrt(filled(kSquareDecay)))});
}

void adam(const OptimizerBuffers& buffers, double weight_decay) {
  for_each({"adam", 7 * buffers.weights.bytes()}, buffers.weights.device(),
           {buffers.weights.count()},
           Adam{buffers.weights.data<float>(), buffers.gradients.data<float>(),
                buffers.state.at(0).data<float>(), buffers.state.at(1).data<float>(),
                buffers.schedule.data<float>(), static_cast<float>(weight_decay)});
}

void prepare_sgd(const OptimizerBuffers& buffers, double rate) {
  for_each({"sgd/schedule"}, buffers.schedule.device(), {1},
           SetSchedule{buffers.schedule.data<float>(), static_cast<float>(rate), 0});
}

void sgd(const OptimizerBuffers& buffers, double momentum, double weight_decay) {
  for_each({"sgd", 5 * buffers.weights.bytes()}, buffers.weights.device(),
           {buffers.weights.count()},
           Nesterov{buffers.weights.data<float>(), buffers.gradients.data<float>(),
                    buffers.state.at(0).data<float>(), buffers.schedule.data<float>(),
                    static_cast<float>(momentum), static_cast<float>(weight_decay)});
}

}  // namespace dtunet::kernels
