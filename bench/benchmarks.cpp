// Google Benchmark over the cases of `dtunet bench`, and over each kernel of the networks' steps:
//
//   dtunet_bench --benchmark_filter='cuda:0/infer32'
//
// Thinning works on the mask that $DTUNET_BENCH_MASK names, or else on a phantom's lumen.

#include <cstdlib>
#include <memory>

#include <benchmark/benchmark.h>

#include "bench/cases/cases.hpp"
#include "kernels/precision.hpp"
#include "tensor/error.hpp"

namespace dtunet::bench {
namespace {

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
void add(const std::string& name, benchmark::TimeUnit unit, Body body) {
  benchmark::RegisterBenchmark(name.c_str(), body)->Unit(unit)->UseRealTime();
}

void add_cases(const CaseOptions& options) {
  for (const std::string& name : case_names()) {
    add(options.device.name() + "/" + name, benchmark::kMillisecond,
        [=](benchmark::State& state) { time(state, options.device, prepare_case(name, options)); });
  }
}

/// `step` is a Recording or a Learner.
template <class Step>
void add_kernels(const std::string& name, const CaseOptions& options,
                 const std::shared_ptr<Step>& step) {
  const auto done = std::make_shared<size_t>(0);
  for (size_t i = 0; i < step->launches().size(); ++i) {
    const kernels::Launch& kernel = step->launches()[i];
    add(fmt::format("{}/{}{}/{:03} {}", options.device.name(), name, *options.width, i,
                    kernel.info.name),
        benchmark::kMicrosecond, [step, done, i, &kernel](benchmark::State& state) {
          // The arena is reused, so the kernels before this one must leave it its real inputs.
          if (*done > i) *done = 0;
          for (; *done < i; ++*done) step->launches()[*done]();
          time(state, kernel.device, kernel);
          constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
          state.counters["FLOP"] = {static_cast<double>(kernel.info.flops), kRate};
          state.counters["bytes"] = {static_cast<double>(kernel.info.bytes), kRate};
        });
  }
}

void add_all(Device device) {
  CaseOptions options{device, kernels::parse_precision("auto", device)};
  if (const char* mask = std::getenv("DTUNET_BENCH_MASK")) options.mask = mask;
  add_cases(options);
  using Kind = models::Architecture::Kind;
  const auto inference = [&](Kind kind) {
    return std::make_shared<kernels::Recording>(record_inference(kind, options));
  };
  for (const int64_t width : {32, 16}) {
    options.width = width;
    add_kernels("infer", options, inference(Kind::dtunet));
    add_kernels("train", options, record_training(Kind::dtunet, options));
  }
  add_kernels("unet", options, inference(Kind::unet));
  add_kernels("cascade", options, record_training(Kind::cascade, options));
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
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "dtunet_bench: {}\n", error.what());
  return 1;
}
