#include <memory>

#include "cli/volume_job.hpp"
#include "kernels/nn/elementwise.hpp"
#include "vessel/atlas/registration.hpp"
#include "vessel/preprocess/brain_mask.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::cli {
namespace {

struct MaskOptions {
  VolumeJob job;
  std::optional<std::string> atlas;
  std::optional<std::string> territories;
  std::string modality;
};

/// In Hounsfield units.
VolumeJob::Reader ct_reader(const MaskOptions& options) {
  return [&options](const std::filesystem::path& path) {
    io::Volume scan = io::read_volume(path);
    const vessel::ModalityGuess guess = vessel::guess_modality(scan.voxels, scan.modality);
    if (guess.modality != models::Modality::ct && options.modality.empty()) {
      fail("{}: a brain mask needs CT in Hounsfield units, {} {}; if it is that, add --modality ct",
           path.native(), guess.modality ? "and this looks like MR because" : "but", guess.reason);
    }
    if (guess.offset != 0) scan.voxels = kernels::affine(scan.voxels, 1, -guess.offset);
    return scan;
  };
}

void run_with_atlas(const MaskOptions& options, const std::string& folder, Session& session) {
  VolumeJob job = options.job;
  const std::optional<std::string>& territories = options.territories;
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
      about(job.input, [&] { io::expect_oriented(scan); });
      io::add_volume(files, *territories, registration->territories(), scan);
      // `evaluate` looks for the names beside the labels.
      const auto table = std::filesystem::path(*territories).replace_filename("territories.tsv");
      const io::MappedFile names(atlas.territories()->table);
      if (!exists(table)) {
        files.add(table, names.bytes());
      } else if (!std::ranges::equal(io::MappedFile(table).bytes(), names.bytes())) {
        fail("{}: would give the labels other names than the atlas does; choose another folder",
             table.native());
      }
    };
  }
  Json outcome =
      job.run(session, ct_reader(options), [&](const Tensor& scan, const io::Grid& grid) {
        return registration.emplace(atlas, scan, grid, scan.device()).brain_mask();
      });
  outcome["similarity"] = registration->similarity();
  if (territories) outcome["territories"] = *territories;
  session.console.result(outcome);
}

void run_without_atlas(const MaskOptions& options, Session& session) {
  bool found_skull = false;
  Json outcome =
      options.job.run(session, ct_reader(options), [&](const Tensor& scan, const io::Grid& grid) {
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
  command
      .add_option("--modality", options->modality,
                  "Take it for CT whatever its intensities suggest")
      ->check(CLI::IsMember({"ct"}));
  command.callback([options, &session] {
    if (options->atlas) {
      run_with_atlas(*options, *options->atlas, session);
    } else {
      run_without_atlas(*options, session);
    }
  });
}

}  // namespace dtunet::cli
