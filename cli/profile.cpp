#include <memory>

#include "bench/profile/outputs.hpp"
#include "cli/command.hpp"
#include "io/files/output_files.hpp"
#include "kernels/runtime/precision.hpp"
#include "models/model_file.hpp"
#include "vessel/inference/sliding_windows.hpp"

namespace dtunet::cli {
namespace {

struct ProfileArguments {
  std::string model = "ct";
  std::optional<std::string> architecture;
  std::optional<int64_t> width;
  std::vector<int64_t> patch;
  std::optional<int64_t> batch;
  std::string precision = "auto";
  bool training = false;
  kernels::Switches switches;
  int repeats = bench::ProfileOptions::kUsualRepeats;
  std::optional<std::string> roofline;
  std::optional<std::string> output;
};

/// Without weights, if it is asked for by architecture or width.
models::Model model_to_profile(const ProfileArguments& given) {
  if (!given.architecture && !given.width) return models::load_model(given.model);
  models::Settings settings = models::Settings::defaults(models::Modality::ct);
  const auto kind = models::parse_architecture(given.architecture.value_or("dtunet"));
  settings.architecture = {kind, given.width.value_or(usual_width(kind))};
  return {settings, {}};
}

bench::Workload workload_to_profile(const ProfileArguments& given, Device device) {
  const models::Model model = model_to_profile(given);
  const auto& window = model.settings.window;
  const kernels::Extent patch =
      given.patch.empty() ? kernels::Extent{window[0], window[1], window[2]}
                          : kernels::Extent{given.patch[0], given.patch[1], given.patch[2]};
  const int64_t usual = given.training ? (device.is_cuda() ? 4 : 1)
                                       : vessel::SlidingWindows::best_batch(patch, device);
  return {model.settings.architecture,
          {given.batch.value_or(usual), patch.d, patch.h, patch.w, 1},
          kernels::parse_precision(given.precision, device),
          device,
          model.weights};
}

void run_profile(const ProfileArguments& given, Session& session) {
  using Form = std::string (*)(const bench::Profile&);
  std::vector<std::pair<std::filesystem::path, Form>> wanted;
  if (given.output) {
    const std::filesystem::path folder = *given.output;
    wanted = {{folder / "profile.json", bench::json_of},
              {folder / "trace.json", bench::trace_of},
              {folder / "roofline.svg", bench::picture_of}};
  }
  io::OutputFiles files({given.model, given.roofline.value_or(given.model)},
                        io::Origin::of_file(given.model));
  for (const auto& [path, form] : wanted) files.check(path);

  const bench::Workload workload = workload_to_profile(given, session.device());
  std::optional<bench::Roofline> known;
  if (given.roofline) known = bench::roofline_in(*given.roofline, workload);
  const bench::Profile profile =
      bench::Profile::measure({workload, given.training, given.switches, given.repeats}, known);
  for (const auto& [path, form] : wanted) files.add(path, io::bytes_of(form(profile)));
  files.commit();
  session.console.result(Json::parse(json_of(profile)));
  if (!session.console.json) Console::print(tables_of(profile));
}

}  // namespace

void add_profile(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "profile", "Time each kernel of a network against the roofline",
                  "dtunet profile ct --train -o profile");
  const auto given = std::make_shared<ProfileArguments>();
  CLI::Option* model =
      command.add_option("MODEL", given->model, "ct (default), mr or a model file");
  command.add_option("-o,--output", given->output,
                     "A folder for trace.json (Perfetto), roofline.svg and profile.json");
  command.add_flag("--train", given->training, "A training step; else inference");
  command
      .add_option("--architecture", given->architecture,
                  "In place of a model: dtunet, unet, cascade or an ablation, with random weights")
      ->excludes(model);
  command.add_option("--width", given->width, "Its width; 32 for DTUNet and 16 for the U-Nets")
      ->check(CLI::Range(1, 256).description(""))
      ->excludes(model);
  const auto halvable = [](const std::string& text) {
    int64_t size = 0;
    const bool fits = CLI::detail::lexical_cast(text, size) && size % models::kSizeStep == 0;
    return fits ? "" : fmt::format("'{}' is not a multiple of {}", text, models::kSizeStep);
  };
  command
      .add_option("--patch", given->patch, "Each a multiple of 8; the model's window by default")
      ->option_text("D,H,W")
      ->delimiter(',')
      ->expected(3)
      ->check(CLI::Range(8, 1024))
      ->check(halvable);
  command.add_option("--batch", given->batch, "Patches in a step")
      ->check(CLI::Range(1, 1024).description(""));
  add_precision_option(command, given->precision);
  command.add_option("--repeats", given->repeats, "Runs of which each time is the median")
      ->check(CLI::Range(1, 10000).description(""))
      ->capture_default_str();
  command.add_option("--roofline", given->roofline,
                     "An earlier profile.json, whose roofs are used and not measured again");
  const auto add_switch = [&](const char* name, bool& on, const char* description) {
    command.add_flag_callback(name, [&on] { on = false; }, description);
  };
  add_switch("--no-fusion", given->switches.fusion, "One kernel for each plain op");
  add_switch("--no-graphs", given->switches.graphs,
             "Allocate and launch at every step, with no capture or CUDA graph");
  add_switch("--no-own-convolutions", given->switches.own_convolutions,
             "Leave convolutions to cuDNN or oneDNN");
  add_overwrite_option(command);
  command.callback([given, &session] { run_profile(*given, session); });
}

}  // namespace dtunet::cli
