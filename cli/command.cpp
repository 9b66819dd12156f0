#include "cli/command.hpp"

#include <map>

#include "io/files/receipts.hpp"
#include "tensor/error.hpp"

namespace dtunet::cli {

void add_common_options(CLI::App& app, Session& session) {
  const std::string group = "Common options";
  const auto misspelt = [](const std::string& text) {
    return Device::is_name(text) ? "" : fmt::format("'{}' is not auto, cpu, cuda or cuda:N", text);
  };
  app.add_option("--device", session.device_name,
                 "auto (a GPU if there is one), cpu, cuda or cuda:N")
      ->check(misspelt)
      ->group(group);
  app.add_option_function<int>("--threads", set_cpu_threads, "CPU threads; all cores by default")
      ->check(CLI::Range(1, 1024).description(""))
      ->group(group);
  app.add_flag("-q,--quiet", session.console.quiet, "Show only warnings and errors")->group(group);
  app.add_flag("--json", session.console.json, "Print the result as one JSON object")->group(group);
}

CLI::App& add_command(CLI::App& app, Session& session, const std::string& name,
                      const std::string& description, const std::string& example) {
  CLI::App& command = *app.add_subcommand(name, description);
  command.footer("Example:\n  " + example);
  add_common_options(command, session);
  return command;
}

CLI::Validator number_within(double least, double most) {
  const auto fault = [=](const std::string& text) {
    double value = 0;
    const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    return fits ? "" : fmt::format("'{}' is not a number from {} to {}", text, least, most);
  };
  return {fault, ""};
}

void add_overwrite_option(CLI::App& command) {
  command.add_flag_callback(
      "--overwrite", io::allow_overwriting,
      "Also replace files that were changed, or not written by dtunet for this input");
}

void add_precision_option(CLI::App& command, std::string& precision) {
  command.add_option("--precision", precision, "auto is bf16 wherever that is faster")
      ->check(CLI::IsMember({"auto", "fp32", "bf16"}));
}

void add_thinning_option(CLI::App& command, vessel::Thinning& method,
                         std::span<const vessel::NamedThinning> offered) {
  const std::map<std::string_view, vessel::Thinning> methods(offered.begin(), offered.end());
  std::vector<std::string> names;
  for (const auto& [name, value] : offered) names.emplace_back(name);
  command
      .add_option_function<std::string>(
          "--method", [&method, methods](const std::string& name) { method = methods.at(name); },
          "Thinning: parallel keeps topology; lee equals scikit-image")
      ->check(CLI::IsMember(names));
}

void add_modality_option(CLI::App& command, std::string& modality, const std::string& description) {
  command.add_option("--modality", modality, description)
      ->check(CLI::IsMember({"ct", "mr"}))
      ->capture_default_str();
}

void add_coordinates_option(CLI::App& command, std::optional<io::Coordinates>& coordinates) {
  using enum io::Coordinates;
  static const std::map<std::string, io::Coordinates> systems{
      {"ras", ras}, {"lps", lps}, {"voxels", voxels}};
  command
      .add_option_function<std::string>(
          "--coordinates",
          [&coordinates](const std::string& name) { coordinates = systems.at(name); },
          "What the points of a centerline file are, if it does not say")
      ->transform(CLI::IsMember({"ras", "lps", "voxels"}, CLI::ignore_case));
}

}  // namespace dtunet::cli
