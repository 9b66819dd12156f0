#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/cases/steps.hpp"
#include "bench/profile/roofline.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "kernels/runtime/switches.hpp"

// Where a step's time goes. docs/profiling.md defines the figures.
namespace dtunet::bench {

struct ProfileOptions {
  static constexpr int kUsualRepeats = 9;

  Workload workload;
  bool training = false;
  kernels::Switches switches{};
  int repeats = kUsualRepeats;
};

/// Of one kernel or, added up, of several.
struct Cost {
  int64_t launches = 0;
  int64_t bytes = 0;
  int64_t flops = 0;  // of a direct sum, however the engine computes it
  double seconds = 0;
  double least_seconds = 0;  // that the roofline allows

  Cost& operator+=(const Cost& other);

  double flops_per_second() const { return per_second(static_cast<double>(flops)); }
  double bytes_per_second() const { return per_second(static_cast<double>(bytes)); }
  double share_of_roof() const { return per_second(least_seconds); }
  /// 0 for a kernel too short for the clock.
  double per_second(double amount) const { return seconds > 0 ? amount / seconds : 0; }
};

struct TimedKernel {
  TimedKernel(const kernels::KernelInfo& info, double seconds, const Roofline& roofline);

  /// An engine, a vendor's library, or "dtunet" for our other kernels.
  std::string implementation() const;
  /// Its name without sizes or stage, such as "weight gradient" or "norm".
  std::string kind() const;
  std::string bound() const { return bound_by_arithmetic ? "arithmetic" : "memory"; }

  kernels::NameParts name;
  double flops_needed;  // the cost's, less those on padding and those that Winograd saves
  Cost cost;
  bool bound_by_arithmetic;
};

struct Group {
  std::string name;
  Cost cost;
};

struct Profile {
  ProfileOptions options;
  Roofline roofline;
  std::vector<TimedKernel> kernels;  // in the order that they run
  double step_seconds = 0;           // of the whole step, run as in use
  int threads = 0;

  /// Times are medians. The roofline is measured too, unless it is `known`. The calling thread's
  /// switches are as before when it returns.
  static Profile measure(const ProfileOptions& options, const std::optional<Roofline>& known);

  /// One line on what was run, and where.
  std::string subject() const;
  Cost total() const;

  // The most time first.
  std::vector<Group> by_layer() const;
  std::vector<Group> by_kind() const;

  /// The `count` kernels that take the most time beyond what the roofline allows.
  std::vector<TimedKernel> worst(size_t count) const;
};

}  // namespace dtunet::bench
