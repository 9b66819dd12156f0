#pragma once

#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "cli/console.hpp"
#include "io/centerlines/centerlines.hpp"
#include "tensor/device.hpp"
#include "vessel/geometry/skeleton.hpp"

namespace dtunet::cli {

/// The options that every command takes, and how the run has gone.
struct Session {
  Console console;
  std::string device_name = "auto";
  bool failed = false;
  int interrupt = 0;  // the signal that stopped a job before its end

  Device device() const { return Device::parse(device_name); }
  /// For a job that ends on the CPU before a GPU has started.
  Device device_for_a_short_job() const { return device_name == "auto" ? Device::cpu() : device(); }
};

void add_common_options(CLI::App& app, Session& session);

/// A subcommand with the common options, and an example at the end of its help.
CLI::App& add_command(CLI::App& app, Session& session, const std::string& name,
                      const std::string& description, const std::string& example);

/// Unlike CLI::Range, it refuses NaN.
CLI::Validator number_within(double least, double most);

/// For a std::filesystem::path or an optional one, which CLI11 would cut at its first space.
template <class Path>
CLI::Option* add_path_option(CLI::App& command, const std::string& name, Path& path,
                             const std::string& description) {
  const auto set = [&path](const std::string& text) { path = text; };
  return command.add_option_function<std::string>(name, set, description);
}

/// For a command whose outputs have an io::Origin.
void add_overwrite_option(CLI::App& command);
void add_precision_option(CLI::App& command, std::string& precision);
void add_thinning_option(CLI::App& command, vessel::Thinning& method,
                         std::span<const vessel::NamedThinning> offered = vessel::kPlainThinnings);
void add_modality_option(CLI::App& command, std::string& modality, const std::string& description);
void add_coordinates_option(CLI::App& command, std::optional<io::Coordinates>& coordinates);

// One a file.
void add_extract(CLI::App& app, Session& session);
void add_graph(CLI::App& app, Session& session);
void add_mask(CLI::App& app, Session& session);
void add_thin(CLI::App& app, Session& session);
void add_lumen(CLI::App& app, Session& session);
void add_evaluate(CLI::App& app, Session& session);
void add_train(CLI::App& app, Session& session);
void add_import(CLI::App& app, Session& session);
void add_export(CLI::App& app, Session& session);
void add_phantom(CLI::App& app, Session& session);
void add_convert(CLI::App& app, Session& session);
void add_bench(CLI::App& app, Session& session);
void add_profile(CLI::App& app, Session& session);
void add_info(CLI::App& app, Session& session);

}  // namespace dtunet::cli
