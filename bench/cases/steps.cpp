#include "bench/cases/steps.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "kernels/volume/maps.hpp"
#include "models/network.hpp"
#include "tensor/error.hpp"

namespace dtunet::bench {
namespace {

layers::StateDict weights_of(const Workload& workload) {
  return workload.weights.empty() ? train::initial_weights(workload.architecture, 0)
                                  : workload.weights;
}

Tensor random_images(const Shape& shape, DType dtype, Device device) {
  return kernels::random_uniform(shape, dtype, device, 1, 0, 1);
}

}  // namespace

Step Step::recorded(Device device, std::function<Tensor()> work) {
  const auto capture = std::make_shared<kernels::Capture>(device, std::move(work));
  return {[capture] { return capture->replay(); }, capture->launches()};
}

Step inference_step(const Workload& workload) {
  layers::Parameters parameters(weights_of(workload), workload.precision, workload.device);
  const models::Network network = make_network(parameters, workload.architecture);
  const Tensor images = random_images(workload.images, workload.precision, workload.device);
  return Step::recorded(workload.device, [=] {
    const kernels::LayerScope scope(kernels::LayerName("probabilities"));
    return kernels::sigmoid(network(images, models::Outputs::first)[0].value());
  });
}

Step training_step(const Workload& workload, train::TrainStepOptions learning) {
  learning.architecture = workload.architecture;
  const auto train_step = std::make_shared<train::TrainStep>(
      learning, weights_of(workload),
      random_batch(workload.images, workload.precision, workload.device));
  return {[train_step, step = 0]() mutable { return train_step->step(step++); },
          train_step->launches()};
}

train::Batch random_batch(const Shape& shape, DType dtype, Device device) {
  const Tensor noise = kernels::random_uniform(shape, DType::f32, device, 2, 0, 1);
  return {random_images(shape, dtype, device),
          kernels::threshold(noise, 0.97F),
          kernels::threshold(noise, 0.996F),
          kernels::threshold(noise, -1),
          {}};
}

double seconds_of(const std::function<Tensor()>& run, Device device) {
  using Clock = std::chrono::steady_clock;
  const int calls = device.is_cuda() ? 10 : 1;
  device.synchronize();
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < calls; ++i) run();
  device.synchronize();
  return std::chrono::duration<double>(Clock::now() - start).count() / calls;
}

double median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

void expect_finite(const std::string& name, const Tensor& result) {
  if (result.dtype() == DType::u8) return;
  const std::vector<float> values = kernels::convert(result, DType::f32).to_vector<float>();
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail("{}: the result is not finite, so its time means nothing", name);
  }
}

}  // namespace dtunet::bench
