#include <cmath>
#include <memory>

#include "bench/cases/cases.hpp"
#include "cli/command.hpp"
#include "kernels/runtime/precision.hpp"

namespace dtunet::cli {
namespace {

struct BenchArguments {
  std::vector<std::string> cases;
  std::string precision = "auto";
  std::optional<std::string> mask;
  std::optional<int64_t> width;
};

void run_bench(const BenchArguments& given, const Session& session) {
  const Device device = session.device();
  const bench::CaseOptions options{device, kernels::parse_precision(given.precision, device),
                                   given.width, given.mask};
  Json lines = Json::array();
  for (const std::string& name : given.cases.empty() ? bench::case_names() : given.cases) {
    const bench::Measurement measured = bench::measure_case(name, options);
    lines.push_back({{"case", name},
                     {"ms", std::round(measured.ms * 1000) / 1000},
                     {"peak_mib", measured.peak_mib},
                     {"device", device.name()},
                     {"precision", name_of(options.precision)},
                     {"threads", cpu_threads()}});
    if (!session.console.json) Console::print_line(lines.back());
  }
  session.console.result(lines.size() == 1 ? lines[0] : Json{{"cases", lines}});
}

}  // namespace

void add_bench(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "bench", "Time the engine; one JSON line a case",
                                  "dtunet bench dtunet-infer");
  const auto given = std::make_shared<BenchArguments>();
  command.add_option("CASE", given->cases, "All of them by default")
      ->check(CLI::IsMember(bench::case_names()));
  command
      .add_option("--width", given->width,
                  "The networks' width; 32 for DTUNet and 16 for the U-Nets")
      ->check(CLI::Range(4, 256).description(""));
  command.add_option("--mask", given->mask, "The mask to thin; a phantom's lumen by default");
  add_precision_option(command, given->precision);
  command.callback([given, &session] { run_bench(*given, session); });
}

}  // namespace dtunet::cli
