#include <memory>

#include "cli/command.hpp"
#include "io/files/output_files.hpp"
#include "io/volume/volume.hpp"
#include "train/phantom/head.hpp"

namespace dtunet::cli {
namespace {

struct PhantomArguments {
  std::string output;
  std::string modality = "ct";
  train::PhantomOptions options;
  bool random = false;
};

void run_phantom(const PhantomArguments& given, Session& session) {
  train::PhantomOptions options = given.options;
  options.modality = models::parse_modality(given.modality);
  const train::Phantom phantom =
      given.random ? train::make_random_phantom(options) : train::make_head_phantom(options);
  const io::Volume like = io::make_volume(phantom.image, phantom.grid);
  io::OutputFiles outputs({}, std::optional(io::Origin()));
  Json written;
  for (const auto& [part, voxels] : {std::pair{"image", phantom.image},
                                     {"lumen", phantom.lumen},
                                     {"centerline", phantom.centerline},
                                     {"cavity", phantom.cavity}}) {
    const auto path = std::filesystem::path(given.output) / fmt::format("phantom_{}.nii.gz", part);
    outputs.add(path, io::encode_volume(path, voxels, like));
    written[part] = path.string();
  }
  outputs.commit();
  session.console.note(fmt::format("{}: a synthetic {} scan, with its labels beside it",
                                   written["image"].get<std::string>(), given.modality));
  session.console.result(written);
}

}  // namespace

void add_phantom(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "phantom", "Make a synthetic head with exact labels",
                  "dtunet phantom -o phantom --modality mr");
  const auto given = std::make_shared<PhantomArguments>();
  command
      .add_option("-o,--output", given->output,
                  "Folder for phantom_image, _lumen, _centerline and _cavity.nii.gz")
      ->required();
  add_modality_option(command, given->modality, "The kind of scan to imitate");
  command
      .add_option("--size", given->options.size,
                  "Voxels along right, anterior, superior (160,192,144)")
      ->delimiter(',');
  CLI::Option* spacing =
      command.add_option("--spacing", given->options.spacing, "Their sizes in mm (0.6,0.6,0.6)")
          ->delimiter(',');
  command
      .add_flag("--random", given->random,
                "Not a plain head, but a piece of a random one as the recipes ct and mr train on")
      ->excludes(spacing);
  command.add_option("--seed", given->options.seed, "Chooses the vessel tree and the noise")
      ->capture_default_str();
  add_overwrite_option(command);
  command.callback([given, &session] { run_phantom(*given, session); });
}

}  // namespace dtunet::cli
