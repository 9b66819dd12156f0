#include <memory>

#include "cli/volume_job.hpp"
#include "vessel/atlas/registration.hpp"
#include "vessel/brain_mask.hpp"
#include "vessel/modality.hpp"

namespace dtunet::cli {
namespace {

struct MaskOptions {
  VolumeJob job;
  std::optional<std::string> atlas;
  std::optional<std::string> territories;
};

void expect_ct(const Tensor& scan, const std::string& name, Console& console) {
  const vessel::ModalityGuess guess = vessel::guess_modality(scan);
  const char* needs = "a brain mask needs CT in Hounsfield units";
  if (guess.modality == models::Modality::mr)
    fail("{}, and this looks like MR because {}", needs, guess.reason);
  if (guess.lost_units) console.warn({fmt::format("{}: {}, but {}", name, needs, guess.reason)});
}

void run_with_atlas(VolumeJob job, const std::string& folder,
                    const std::optional<std::string>& territories, Session& session) {
  const vessel::Atlas atlas = vessel::Atlas::load(folder);
  std::optional<vessel::Registration> registration;
  session.console.warn(atlas.warnings());
  job.other_inputs = atlas.files();
  if (territories) {
    if (!atlas.territories())
      fail("{}: has no territories.nii.gz; add it, or leave out --territories", folder);
    io::check_volume_output_name(*territories);
    job.other_outputs = {*territories};
    job.add_other_outputs = [&](io::OutputFiles& files, const io::Volume& scan) {
      io::add_volume(files, *territories, registration->territories(), scan);
      // `evaluate` looks for the names beside the labels. A table that is there already stays.
      const auto table = std::filesystem::path(*territories).replace_filename("territories.tsv");
      const io::MappedFile names(atlas.territories()->table);
      if (!exists(table)) {
        files.add(table, names.bytes());
      } else if (!std::ranges::equal(io::MappedFile(table).bytes(), names.bytes())) {
        session.console.warn(
            {fmt::format("{}: is not the atlas's table; the labels' names are in {}",
                         table.native(), atlas.territories()->table.native())});
      }
    };
  }
  Json outcome = job.run(session, io::read_volume, [&](const Tensor& scan, const io::Grid& grid) {
    expect_ct(scan, job.input, session.console);
    return registration.emplace(atlas, scan, grid, scan.device()).brain_mask();
  });
  outcome["similarity"] = registration->similarity();
  if (territories) outcome["territories"] = *territories;
  session.console.result(outcome);
}

void run_without_atlas(const VolumeJob& job, Session& session) {
  bool found_skull = false;
  Json outcome = job.run(session, io::read_volume, [&](const Tensor& scan, const io::Grid& grid) {
    expect_ct(scan, job.input, session.console);
    const vessel::Orientation orientation(grid);
    const vessel::BrainMask brain =
        vessel::brain_mask(orientation.to_canonical(scan), orientation.grid());
    found_skull = brain.found_skull;
    return orientation.from_canonical(brain.mask);
  });
  if (!found_skull)
    session.console.note(
        "No closed skull was found, so the mask leaves out only background and clear bone.");
  outcome["found_skull"] = found_skull;
  session.console.result(outcome);
}

}  // namespace

void add_mask(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "mask", "Make the brain mask of a CT scan",
                                  "dtunet mask head.nii.gz -o brain.nii.gz");
  const auto options = std::make_shared<MaskOptions>();
  options->job.add_options(command, "SCAN", "A CT scan in Hounsfield units");
  CLI::Option* atlas =
      command.add_option("--atlas", options->atlas, "A folder with a CT template to register")
          ->type_name("DIR");
  command
      .add_option("--territories", options->territories,
                  "Also write the atlas's arterial territories")
      ->type_name("FILE")
      ->needs(atlas);
  command.callback([options, &session] {
    if (options->atlas) {
      run_with_atlas(options->job, *options->atlas, options->territories, session);
    } else {
      run_without_atlas(options->job, session);
    }
  });
}

}  // namespace dtunet::cli
