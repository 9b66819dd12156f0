#include "vessel/lumen/lumen.hpp"

#include <memory>

#include "cli/volume_job.hpp"
#include "tensor/error.hpp"
#include "vessel/jobs/given_masks.hpp"
#include "vessel/lumen/annotation.hpp"

namespace dtunet::cli {
namespace {

struct LumenOptions {
  VolumeJob job;
  std::string centerlines;
  std::optional<io::Coordinates> coordinates;
};

io::Centerlines read_lines(const LumenOptions& options, const io::Grid& grid) {
  const std::string& path = options.centerlines;
  if (io::is_centerline_name(path))
    return io::read_centerlines(path, {.coordinates = options.coordinates, .scan = grid});
  const io::Volume volume = io::read_mask(path);
  const Tensor mask = vessel::aligned(volume, path, grid, options.job.input);
  return {about(path, [&] { return vessel::lines_of_mask(mask, grid); }), volume.warnings};
}

void run_lumen(const LumenOptions& options, Session& session) {
  if (options.coordinates && !io::is_centerline_name(options.centerlines))
    throw CLI::ValidationError("--coordinates", "is for a file of points, not for a mask");
  io::Centerlines read;
  VolumeJob job = options.job;
  job.other_inputs = {options.centerlines};
  job.read_other_inputs = [&](const io::Grid& grid) {
    read = read_lines(options, grid);
    session.console.warn(read.warnings);
    if (read.lines.empty())
      fail("{}: holds no centerline; give the scan's annotation", options.centerlines);
  };
  Json outcome = job.run(session, io::read_volume, [&](const Tensor& scan, const io::Grid& grid) {
    const vessel::GeneratedLumen lumen = vessel::generate_lumen(scan, grid, read.lines);
    if (const auto doubt = lumen.doubt()) {
      if (read.may_be_mirrored) fail("{}, which --coordinates names", *doubt);
      session.console.warn({fmt::format("{}: {}", options.centerlines, *doubt)});
    }
    return lumen.mask;
  });
  outcome["segments"] = read.lines.size();
  session.console.result(outcome);
}

}  // namespace

void add_lumen(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "lumen", "Make the lumen of annotated centerlines",
                                  "dtunet lumen head.nii.gz lines.swc -o lumen.nii.gz");
  const auto options = std::make_shared<LumenOptions>();
  options->job.add_options(command, "SCAN", "A CT or MR scan with bright vessels");
  command
      .add_option("CENTERLINES", options->centerlines,
                  "A mask on the scan's grid, or SWC, VTP, .tre, Slicer markups or a table")
      ->required();
  add_coordinates_option(command, options->coordinates);
  command.callback([options, &session] { run_lumen(*options, session); });
}

}  // namespace dtunet::cli
