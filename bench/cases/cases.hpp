#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/cases/steps.hpp"

// The work that `dtunet bench` and the Google Benchmark program time.
namespace dtunet::bench {

struct CaseOptions {
  Device device = Device::cpu();
  DType precision = DType::f32;
  std::optional<int64_t> width = std::nullopt;               // else the paper's
  std::optional<std::filesystem::path> mask = std::nullopt;  // to thin; else a phantom's lumen
};

const std::vector<std::string>& case_names();

/// Sets a case up. Each call of the result runs it once, or queues it on the GPU.
std::function<Tensor()> prepare_case(const std::string& name, const CaseOptions& options);

// The sizes of the networks' cases.
Workload inference_workload(models::Architecture::Kind kind, const CaseOptions& options);
Workload training_workload(models::Architecture::Kind kind, const CaseOptions& options);

/// The step of dtunet-train or cascade-train, with the topology-aware loss and Adam. A cascade's
/// second network is frozen.
Step training_case(models::Architecture::Kind kind, const CaseOptions& options);

struct Measurement {
  double ms;
  int64_t peak_mib;
};

/// The median time and the most memory held in tensors, taken as bench/peer/timing.py takes them.
/// Fails if the case's result is not finite.
Measurement measure_case(const std::string& name, const CaseOptions& options);

}  // namespace dtunet::bench
