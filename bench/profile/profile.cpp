#include "bench/profile/profile.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include <fmt/core.h>

#include "bench/profile/launch_timer.hpp"
#include "kernels/conv/convolution.hpp"
#include "tensor/gpu.hpp"

namespace dtunet::bench {
namespace {

/// Of a direct sum's products, those that the engine cannot do without. A name such as
/// "strided conv 16>32 at 64x64x64" has the size of the input.
double share_of_products_needed(const kernels::NameParts& name) {
  const size_t sizes = name.kernel.rfind(" at ");
  if (sizes == std::string::npos) return 1;
  const bool halves = name.kernel.find("strided") != std::string::npos;
  const bool stride_1 = !halves && name.kernel.find("deconv") == std::string::npos;

  // Winograd's scheme, as in kernels/conv/avx512/schemes.hpp.
  double share = stride_1 && name.engine == name_of(kernels::Engine::avx512) ? 48.0 / 108 : 1;

  // oneDNN skips the taps that fall on padding: one at each end of an axis, or at stride 2 at one.
  std::istringstream axes(name.kernel.substr(sizes + 4));
  for (std::string size; std::getline(axes, size, 'x');) {
    const double taps = 3 * std::stod(size) / (halves ? 2 : 1);
    share *= (taps - (stride_1 ? 2 : 1)) / taps;
  }
  return share;
}

std::vector<Group> grouped(const std::vector<TimedKernel>& kernels,
                           const std::function<std::string(const TimedKernel&)>& group_of) {
  std::map<std::string, Cost> costs;
  for (const TimedKernel& kernel : kernels) costs[group_of(kernel)] += kernel.cost;
  std::vector<Group> groups;
  groups.reserve(costs.size());
  for (const auto& [name, cost] : costs) groups.push_back({name, cost});
  std::ranges::sort(groups, std::greater(), [](const Group& group) { return group.cost.seconds; });
  return groups;
}

struct Times {
  std::vector<kernels::KernelInfo> kernels;
  std::vector<double> kernel_seconds;
  double step_seconds;
};

Times time_step(const ProfileOptions& options) {
  const kernels::SwitchScope scope(options.switches);
  const Workload& workload = options.workload;
  const Step step = options.training ? training_step(workload) : inference_step(workload);
  step.run();
  for (const kernels::Launch& kernel : step.launches) kernel();
  const LaunchTimer time_launches = timer_for(step.launches, workload.device);

  // In turns, so that a busy spell of the machine falls on both.
  std::vector<double> whole(options.repeats);
  std::vector<std::vector<double>> each(step.launches.size());
  for (double& seconds : whole) {
    seconds = seconds_of(step.run, workload.device);
    const std::vector<double> once = time_launches();
    for (size_t i = 0; i < once.size(); ++i) each[i].push_back(once[i]);
  }
  expect_finite("the step", step.run());

  Times times{{}, {}, median_of(whole)};
  for (size_t i = 0; i < each.size(); ++i) {
    times.kernels.push_back(step.launches[i].info);
    times.kernel_seconds.push_back(median_of(each[i]));
  }
  return times;
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  launches += other.launches;
  bytes += other.bytes;
  flops += other.flops;
  seconds += other.seconds;
  least_seconds += other.least_seconds;
  return *this;
}

TimedKernel::TimedKernel(const kernels::KernelInfo& info, double seconds, const Roofline& roofline)
    : name(kernels::NameParts::of(info.name)),
      flops_needed(static_cast<double>(info.flops) * share_of_products_needed(name)) {
  const double computing = flops_needed / roofline.flops_per_second;
  const double moving = static_cast<double>(info.bytes) / roofline.bandwidth_for(info.bytes);
  cost = {1, info.bytes, info.flops, seconds, std::max(computing, moving)};
  bound_by_arithmetic = computing > moving;
}

std::string TimedKernel::implementation() const {
  return name.engine.empty() ? "dtunet" : name.engine;
}

std::string TimedKernel::kind() const {
  const std::string& kernel = name.kernel;
  const size_t channels = kernel.find('>');
  if (channels == std::string::npos) return kernel.substr(0, kernel.find('/'));
  if (kernel.starts_with("weight gradient")) return "weight gradient";
  if (name.pass == kernels::Pass::backward) return "input gradient";
  return kernel.substr(0, kernel.rfind(' ', channels));
}

Profile Profile::measure(const ProfileOptions& options, const std::optional<Roofline>& known) {
  // The step goes first, so that its memory is free again for the roofline.
  const Times times = time_step(options);
  Profile profile{
      options,
      known ? *known : Roofline::measure(options.workload.device, options.workload.precision),
      {},
      times.step_seconds,
      cpu_threads()};
  for (size_t i = 0; i < times.kernels.size(); ++i)
    profile.kernels.emplace_back(times.kernels[i], times.kernel_seconds[i], profile.roofline);
  return profile;
}

std::string Profile::subject() const {
  const auto& [architecture, images, precision, device, weights] = options.workload;
  const kernels::Switches& on = options.switches;
  return fmt::format("{} of width {}, {}, {} x {}x{}x{} in {}, on {} ({}){}{}{}",
                     name_of(architecture.kind), architecture.width,
                     options.training ? "training" : "inference", images[0], images[1], images[2],
                     images[3], name_of(precision), device.name(),
                     device.is_cuda() ? gpu::properties(device.index()).name
                                      : fmt::format("{} thread{}", threads, threads > 1 ? "s" : ""),
                     on.fusion ? "" : ", no fusion", on.graphs ? "" : ", no graphs",
                     on.own_convolutions ? "" : ", no own convolutions");
}

Cost Profile::total() const {
  Cost sum;
  for (const TimedKernel& kernel : kernels) sum += kernel.cost;
  return sum;
}

std::vector<Group> Profile::by_layer() const {
  return grouped(kernels, [](const TimedKernel& kernel) { return kernel.name.layer; });
}

std::vector<Group> Profile::by_kind() const {
  return grouped(kernels, [](const TimedKernel& kernel) {
    const std::string& engine = kernel.name.engine;
    return engine.empty() ? kernel.kind() : fmt::format("{} ({})", kernel.kind(), engine);
  });
}

std::vector<TimedKernel> Profile::worst(size_t count) const {
  std::vector<TimedKernel> sorted = kernels;
  std::ranges::sort(sorted, std::greater(), [](const TimedKernel& kernel) {
    return kernel.cost.seconds - kernel.cost.least_seconds;
  });
  while (sorted.size() > count) sorted.pop_back();
  return sorted;
}

}  // namespace dtunet::bench
