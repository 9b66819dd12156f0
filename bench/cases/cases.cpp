#include "bench/cases/cases.hpp"

#include <fmt/format.h>

#include "autograd/losses.hpp"
#include "autograd/simple_skeleton.hpp"
#include "autograd/soft_skeleton.hpp"
#include "io/volume/volume.hpp"
#include "kernels/topology/thinning.hpp"
#include "models/cascade.hpp"
#include "train/phantom/head.hpp"

namespace dtunet::bench {
namespace {

using Kind = models::Architecture::Kind;
using autograd::Variable;

const Shape kCascadeBatch{2, 64, 192, 192, 1};

Workload workload_of(Kind kind, int64_t batch_on_a_gpu, const CaseOptions& options) {
  const bool dtunet = kind == Kind::dtunet;
  const int64_t batch = options.device.is_cuda() ? batch_on_a_gpu : 1;
  return {{kind, options.width.value_or(usual_width(kind))},
          dtunet ? Shape{batch, 64, 64, 64, 1} : kCascadeBatch,
          options.precision,
          options.device};
}

/// clDice on a skeleton of random probabilities, and its gradient.
Step record_cldice(Device device, const std::function<Variable(const Variable&)>& skeleton) {
  return Step::recorded(device,
                        [skeleton, batch = random_batch(kCascadeBatch, DType::f32, device)] {
                          const Variable probability = Variable::parameter(batch.image);
                          backward(autograd::cldice_loss(probability, skeleton(probability),
                                                         batch.lumen, batch.centerline));
                          return probability.take_grad();
                        });
}

Tensor mask_to_thin(const CaseOptions& options) {
  return (options.mask ? io::read_mask(*options.mask).voxels : train::make_head_phantom({}).lumen)
      .to(options.device);
}

}  // namespace

const std::vector<std::string>& case_names() {
  static const std::vector<std::string> names{"dtunet-infer",     "dtunet-train", "unet-infer",
                                              "cascade-train",    "soft-cldice",  "euler-skeleton",
                                              "boolean-skeleton", "thin",         "thin-lee"};
  return names;
}

Workload inference_workload(Kind kind, const CaseOptions& options) {
  return workload_of(kind, 16, options);
}

Workload training_workload(Kind kind, const CaseOptions& options) {
  return workload_of(kind, 4, options);
}

Step training_case(Kind kind, const CaseOptions& options) {
  return training_step(
      training_workload(kind, options),
      {.criterion = {.loss = train::Loss::topology_aware}, .frozen = {models::Cascade::kSkeleton}});
}

std::function<Tensor()> prepare_case(const std::string& name, const CaseOptions& options) {
  if (name == "dtunet-infer") return inference_step(inference_workload(Kind::dtunet, options)).run;
  if (name == "unet-infer") return inference_step(inference_workload(Kind::unet, options)).run;
  if (name == "dtunet-train") return training_case(Kind::dtunet, options).run;
  if (name == "cascade-train") return training_case(Kind::cascade, options).run;
  if (name == "soft-cldice") {
    return record_cldice(options.device, [](const Variable& p) { return soft_skeleton(p, 10); })
        .run;
  }
  if (name == "euler-skeleton" || name == "boolean-skeleton") {
    const auto test =
        name == "euler-skeleton" ? kernels::SimpleTest::euler : kernels::SimpleTest::boolean;
    const Tensor noise_keys = Tensor::from<int64_t>({1, 2}, {2}, options.device);
    return record_cldice(options.device,
                         [=](const Variable& p) { return simple_skeleton(p, test, 5, noise_keys); })
        .run;
  }
  if (name == "thin") return [mask = mask_to_thin(options)] { return kernels::thin(mask); };
  if (name == "thin-lee") return [mask = mask_to_thin(options)] { return kernels::thin_lee(mask); };
  fail("unknown case '{}'; the cases are {}", name, fmt::join(case_names(), ", "));
}

Measurement measure_case(const std::string& name, const CaseOptions& options) {
  const Device device = options.device;
  const std::function<Tensor()> step = prepare_case(name, options);
  for (int warm_up = 0; warm_up < 3; ++warm_up) step();
  device.synchronize();
  reset_peak_allocated_bytes(device);

  std::vector<double> samples(7);
  for (double& seconds : samples) seconds = seconds_of(step, device);
  const Measurement measured{1000 * median_of(samples), peak_allocated_bytes(device) >> 20};
  expect_finite(name, step());
  return measured;
}

}  // namespace dtunet::bench
