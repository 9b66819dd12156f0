#include "vessel/jobs/convert.hpp"

#include <memory>

#include <fmt/core.h>

#include "cli/command.hpp"
#include "io/dicom/dicom.hpp"
#include "io/files/foreign_formats.hpp"
#include "train/data/tubetk.hpp"

namespace dtunet::cli {
namespace {

void convert_dataset(const vessel::ConvertRequest& request, Session& session) {
  Console& console = session.console;
  const train::TubeTkOutcome outcome = train::convert_tubetk(
      request.input, request.output, [&](const std::string& subject) { console.note(subject); });
  console.warn(outcome.warnings);
  for (const std::string& failure : outcome.failures) console.error(failure);
  session.failed = !outcome.failures.empty();
  console.note(fmt::format("{}: {} case(s)", request.output.string(), outcome.converted.size()));
  console.result({{"output", request.output.string()},
                  {"holds", "data set"},
                  {"cases", outcome.converted},
                  {"without_tubes", outcome.without_tubes},
                  {"failures", outcome.failures}});
}

void run_convert(const vessel::ConvertRequest& request, Session& session) {
  io::refuse_foreign_format(request.input);
  if (const std::string misuse = request.misuse(); !misuse.empty())
    throw CLI::ValidationError(misuse);
  std::error_code unreadable;
  if (std::filesystem::is_directory(request.input, unreadable) && !io::is_dicom(request.input))
    return convert_dataset(request, session);
  const vessel::Converted converted = vessel::convert(request);
  session.console.warn(converted.warnings);
  session.console.note(fmt::format("{}: {}", request.output.string(), converted.holds));
  session.console.result({{"output", request.output.string()}, {"holds", converted.holds}});
}

}  // namespace

void add_convert(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "convert", "Write a volume or centerlines in another format",
                  "dtunet convert vessels.tre label.nii.gz --like head.mha");
  const auto request = std::make_shared<vessel::ConvertRequest>();
  add_path_option(command, "IN", request->input,
                  "A volume, a centerline file, or the folder of the TubeTK data set")
      ->required();
  add_path_option(
      command, "OUT", request->output,
      "A .nii.gz, .nii, .nrrd, .nhdr, .mha, .mhd, .vtp, .swc, .mrk.json or .csv file, or a "
      "data set's folder")
      ->required();
  add_path_option(command, "--like", request->like,
                  "The scan of the centerlines, whose grid their mask gets");
  command.add_flag("--centerline", request->centerline,
                   "Draw the lines alone, not tubes of their radii");
  add_coordinates_option(command, request->coordinates);
  add_overwrite_option(command);
  command.callback([request, &session] { run_convert(*request, session); });
}

}  // namespace dtunet::cli
