// Google Benchmark over the cases of `dtunet bench`, over each kernel of the networks' steps, and
// over each operation that cuDNN or oneDNN has too, beside it:
//
//   dtunet_bench --benchmark_filter='cuda:0/infer32'
//   dtunet_bench --benchmark_filter='cpu/versus/dtunet16'
//
// Thinning works on the mask that $DTUNET_BENCH_MASK names, or else on a phantom's lumen.

#include <cstdlib>
#include <memory>

#include <benchmark/benchmark.h>

#include "bench/cases/cases.hpp"
#include "bench/vendor/vendor_benchmarks.hpp"
#include "kernels/conv/vendor.hpp"
#include "kernels/runtime/precision.hpp"
#include "tensor/error.hpp"

namespace dtunet::bench {
namespace {

bool a_benchmark_failed = false;  // Google Benchmark prints an error, but does not return it

/// Several calls a synchronisation, so that a GPU's launches overlap as they do in use.
template <class Step>
void time(benchmark::State& state, Device device, const Step& step) {
  const int calls = device.is_cuda() ? 10 : 1;
  step();
  device.synchronize();
  while (state.KeepRunningBatch(calls)) {
    for (int i = 0; i < calls; ++i) step();
    device.synchronize();
  }
}

template <class Body>
void add(const std::string& name, benchmark::TimeUnit unit, const Body& body) {
  benchmark::RegisterBenchmark(name.c_str(), body)->Unit(unit)->UseRealTime();
}

void add_cases(const CaseOptions& options) {
  for (const std::string& name : case_names()) {
    add(options.device.name() + "/" + name, benchmark::kMillisecond,
        [=](benchmark::State& state) { time(state, options.device, prepare_case(name, options)); });
  }
}

void count_work(benchmark::State& state, const kernels::KernelInfo& work) {
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["FLOP"] = {static_cast<double>(work.flops), kRate};
  state.counters["bytes"] = {static_cast<double>(work.bytes), kRate};
}

void add_kernels(const std::string& name, const CaseOptions& options, const Step& step) {
  const auto done = std::make_shared<size_t>(0);
  for (size_t i = 0; i < step.launches.size(); ++i) {
    const kernels::Launch& kernel = step.launches[i];
    add(fmt::format("{}/{}{}/{:03} {}", options.device.name(), name, *options.width, i,
                    kernel.info.name),
        benchmark::kMicrosecond, [step, done, i, &kernel](benchmark::State& state) {
          // The arena is reused, so the kernels before this one must leave it its real inputs.
          if (*done > i) *done = 0;
          for (; *done < i; ++*done) step.launches[*done]();
          time(state, kernel.device, kernel);
          count_work(state, kernel.info);
        });
  }
}

void run_versus(benchmark::State& state, const VendorBenchmark& versus, Device device) try {
  Outcome outcome;
  while (state.KeepRunning()) {
    outcome = hold(versus, device);
    state.SetIterationTime(outcome.seconds);
  }
  count_work(state, outcome.work);
  if (outcome.vendor_seconds > 0) {
    const std::string vendor(name_of(kernels::vendor_engine(device)));
    state.counters[vendor + "_us"] = 1e6 * outcome.vendor_seconds;
    state.counters["speedup"] = outcome.vendor_seconds / outcome.seconds;
  }
  state.SetLabel(outcome.remark);
} catch (const Error& error) {
  a_benchmark_failed = true;
  state.SkipWithError(error.what());
}

void add_versus(const Workload& workload) {
  const Device device = workload.device;
  for (const VendorBenchmark& versus : vendor_benchmarks_of(workload)) {
    const std::string name =
        fmt::format("{}/versus/{}{}/{}", device.name(), name_of(workload.architecture.kind),
                    workload.architecture.width, versus.name);
    benchmark::RegisterBenchmark(name.c_str(), run_versus, versus, device)
        ->Unit(benchmark::kMicrosecond)
        ->UseManualTime()
        ->Iterations(1);
  }
}

void add_all(Device device) {
  CaseOptions options{device, kernels::parse_precision("auto", device)};
  if (const char* mask = std::getenv("DTUNET_BENCH_MASK")) options.mask = mask;
  add_cases(options);
  using Kind = models::Architecture::Kind;
  for (const int64_t width : {32, 16}) {
    options.width = width;
    add_kernels("infer", options, inference_step(inference_workload(Kind::dtunet, options)));
    add_kernels("train", options, training_case(Kind::dtunet, options));
    add_versus(training_workload(Kind::dtunet, options));
  }
  add_kernels("unet", options, inference_step(inference_workload(Kind::unet, options)));
  add_kernels("cascade", options, training_case(Kind::cascade, options));
  add_versus(training_workload(Kind::cascade, options));
}

}  // namespace
}  // namespace dtunet::bench

int main(int argc, char** argv) try {
  using dtunet::Device;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  dtunet::bench::add_all(Device::cpu());
  if (const Device best = Device::parse("auto"); best.is_cuda()) dtunet::bench::add_all(best);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();  // frees GPU memory while CUDA is still up
  return dtunet::bench::a_benchmark_failed ? 1 : 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "dtunet_bench: {}\n", error.what());
  return 1;
}
