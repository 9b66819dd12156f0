#include "bench/cases/cases.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include <fmt/format.h>

#include "autograd/losses.hpp"
#include "autograd/simple_skeleton.hpp"
#include "autograd/soft_skeleton.hpp"
#include "io/volume.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/random.hpp"
#include "kernels/topology/thinning.hpp"
#include "kernels/volume/maps.hpp"
#include "models/cascade.hpp"
#include "train/phantom/head.hpp"

namespace dtunet::bench {
namespace {

using Kind = models::Architecture::Kind;
using autograd::Variable;

const Shape kCascadeBatch{2, 64, 192, 192, 1};

models::Architecture architecture_of(Kind kind, const CaseOptions& options) {
  return {kind, options.width.value_or(kind == Kind::dtunet ? 32 : 16)};
}

Shape batch_of(Kind kind, int64_t on_a_gpu, Device device) {
  return kind == Kind::dtunet ? Shape{device.is_cuda() ? on_a_gpu : 1, 64, 64, 64, 1}
                              : kCascadeBatch;
}

/// Labels of about a brain's density, at random.
train::Batch random_batch(const Shape& shape, DType dtype, Device device) {
  const Tensor noise = kernels::random_uniform(shape, DType::f32, device, 2, 0, 1);
  return {kernels::random_uniform(shape, dtype, device, 1, 0, 1),
          kernels::threshold(noise, 0.97F),
          kernels::threshold(noise, 0.996F),
          kernels::threshold(noise, -1),
          {}};
}

/// clDice on a skeleton of random probabilities, and its gradient.
kernels::Recording record_cldice(Device device,
                                 const std::function<Variable(const Variable&)>& skeleton) {
  return {device, [skeleton, batch = random_batch(kCascadeBatch, DType::f32, device)] {
            const Variable probability = Variable::parameter(batch.image);
            backward(autograd::cldice_loss(probability, skeleton(probability), batch.lumen,
                                           batch.centerline));
            return probability.take_gradient();
          }};
}

std::function<Tensor()> replaying(kernels::Recording recording) {
  return [step = std::move(recording)]() mutable { return step.replay(); };
}

Tensor mask_to_thin(const CaseOptions& options) {
  return (options.mask ? io::read_mask(*options.mask).voxels : train::make_head_phantom({}).lumen)
      .to(options.device);
}

void expect_finite(const std::string& name, const Tensor& result) {
  if (result.dtype() == DType::u8) return;
  const std::vector<float> values = kernels::convert(result, DType::f32).to_vector<float>();
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail("{}: the result is not finite, so its time means nothing", name);
  }
}

}  // namespace

const std::vector<std::string>& case_names() {
  static const std::vector<std::string> names{"dtunet-infer",     "dtunet-train", "unet-infer",
                                              "cascade-train",    "soft-cldice",  "euler-skeleton",
                                              "boolean-skeleton", "thin",         "thin-lee"};
  return names;
}

kernels::Recording record_inference(Kind kind, const CaseOptions& options) {
  layers::Parameters parameters(0, options.precision, options.device);
  const models::Network network = make_network(parameters, architecture_of(kind, options));
  const Tensor images = kernels::random_uniform(batch_of(kind, 16, options.device),
                                                options.precision, options.device, 1, 0, 1);
  return {options.device,
          [=] { return kernels::sigmoid(network(images, models::Outputs::first)[0].value()); }};
}

std::shared_ptr<train::Learner> record_training(Kind kind, const CaseOptions& options) {
  const train::LearnerOptions learning{.architecture = architecture_of(kind, options),
                                       .objective = {.loss = train::Loss::topology_aware},
                                       .frozen = {models::Cascade::kSkeleton}};
  return std::make_shared<train::Learner>(
      learning, train::initial_weights(learning.architecture, 0),
      random_batch(batch_of(kind, 4, options.device), options.precision, options.device));
}

std::function<Tensor()> prepare_case(const std::string& name, const CaseOptions& options) {
  if (name == "dtunet-infer") return replaying(record_inference(Kind::dtunet, options));
  if (name == "unet-infer") return replaying(record_inference(Kind::unet, options));
  if (name == "dtunet-train" || name == "cascade-train") {
    const Kind kind = name == "dtunet-train" ? Kind::dtunet : Kind::cascade;
    return [learner = record_training(kind, options), step = 0]() mutable {
      return learner->step(step++);
    };
  }
  if (name == "soft-cldice") {
    return replaying(
        record_cldice(options.device, [](const Variable& p) { return soft_skeleton(p, 10); }));
  }
  if (name == "euler-skeleton" || name == "boolean-skeleton") {
    const auto test =
        name == "euler-skeleton" ? kernels::SimpleTest::euler : kernels::SimpleTest::boolean;
    const Tensor noise_keys = Tensor::from<int64_t>({1, 2}, {2}, options.device);
    return replaying(record_cldice(options.device, [=](const Variable& p) {
      return simple_skeleton(p, test, 5, noise_keys);
    }));
  }
  if (name == "thin") return [mask = mask_to_thin(options)] { return kernels::thin(mask); };
  if (name == "thin-lee") return [mask = mask_to_thin(options)] { return kernels::thin_lee(mask); };
  fail("unknown case '{}'; the cases are {}", name, fmt::join(case_names(), ", "));
}

Measurement measure_case(const std::string& name, const CaseOptions& options) {
  using Clock = std::chrono::steady_clock;
  const Device device = options.device;
  const std::function<Tensor()> step = prepare_case(name, options);
  for (int warm_up = 0; warm_up < 3; ++warm_up) step();
  device.synchronize();
  reset_peak_allocated_bytes(device);

  const int repeats = device.is_cuda() ? 10 : 1;
  std::vector<double> samples(7);
  for (double& ms : samples) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < repeats; ++i) step();
    device.synchronize();
    ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count() / repeats;
  }
  std::ranges::sort(samples);
  const Measurement measured{samples[samples.size() / 2], peak_allocated_bytes(device) >> 20};
  expect_finite(name, step());
  return measured;
}

}  // namespace dtunet::bench
