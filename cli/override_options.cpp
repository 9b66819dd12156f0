#include "cli/override_options.hpp"

#include "cli/command.hpp"
#include "io/overrides.hpp"
#include "io/text/text.hpp"

namespace dtunet::cli {
namespace {

constexpr const char* kOverrideGroup = "Where a file is unclear";

void add_spacing_override(CLI::App& command) {
  const auto set = [](const std::vector<double>& mm) {
    if (mm.size() != 1 && mm.size() != 3)
      throw CLI::ValidationError("--spacing", "takes one number or three");
    io::overrides().spacing_mm = {mm.front(), mm[mm.size() / 2], mm.back()};
  };
  command
      .add_option_function<std::vector<double>>(
          "--spacing", set,
          "The volumes' voxel size in mm, in place of their headers'; one number or three")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(number_within(1e-6, 1000))
      ->type_name("I,J,K")
      ->group(kOverrideGroup);
}

void add_series_override(CLI::App& command) {
  command
      .add_option("--series", io::overrides().dicom_series,
                  "The one to take where DICOM holds several")
      ->type_name("NUMBER")
      ->group(kOverrideGroup);
}

void add_mask_override(CLI::App& command) {
  command
      .add_option("--mask-threshold", io::overrides().mask_threshold,
                  "In a mask that holds no plain labels, the values above this count")
      ->check(number_within(-1e30, 1e30))
      ->group(kOverrideGroup);
}

void add_line_overrides(CLI::App& command) {
  command
      .add_option_function<std::string>(
          "--units",
          [](const std::string& unit) { io::overrides().line_unit_mm = io::millimetres_in(unit); },
          "Of the points and radii of a centerline file")
      ->check(CLI::IsMember({"m", "cm", "mm", "um"}))
      ->group(kOverrideGroup);
  command
      .add_option_function<std::string>(
          "--jumps",
          [](const std::string& choice) {
            io::overrides().jumps = choice == "cut" ? io::Jumps::cut : io::Jumps::keep;
          },
          "What becomes of a line's steps that are far longer than its others")
      ->check(CLI::IsMember({"cut", "keep"}))
      ->group(kOverrideGroup);
}

}  // namespace

void add_override_options(CLI::App& app) {
  for (const char* name :
       {"extract", "graph", "mask", "thin", "lumen", "evaluate", "convert", "info"})
    add_spacing_override(*app.get_subcommand(name));
  for (const char* name : {"extract", "graph", "mask", "thin", "lumen", "train", "convert", "info"})
    add_series_override(*app.get_subcommand(name));
  for (const char* name : {"extract", "graph", "thin", "lumen", "evaluate", "convert"})
    add_mask_override(*app.get_subcommand(name));
  for (const char* name : {"lumen", "evaluate", "convert", "info"})
    add_line_overrides(*app.get_subcommand(name));
}

}  // namespace dtunet::cli
