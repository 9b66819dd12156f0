#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "io/files/output_files.hpp"
#include "models/model_file.hpp"

namespace dtunet::cli {
namespace {

struct ImportArguments {
  std::string weights;
  std::string output;
  std::string modality;
  std::optional<std::string> like;
  std::optional<std::array<int64_t, 3>> patch;
  std::optional<std::string> skeleton_input;
  models::ImportOptions options;
};

void run_import(const ImportArguments& given, Session& session) {
  io::OutputFiles outputs({given.weights, given.like.value_or(given.weights)},
                          io::Origin::of_file(given.weights));
  outputs.check(given.output);
  models::ImportOptions options = given.options;
  if (given.like) options.like = models::load_model(*given.like).settings;
  if (!given.modality.empty()) options.modality = models::parse_modality(given.modality);
  if (given.patch) std::ranges::reverse_copy(*given.patch, options.window.emplace().begin());
  if (given.skeleton_input)
    options.skeleton_input = models::parse_skeleton_input(*given.skeleton_input);

  const models::Model model = models::import_weights(given.weights, options);
  outputs.add(given.output, models::encode_model(model));
  outputs.commit();
  const models::Architecture& found = model.settings.architecture;
  session.console.note(fmt::format("{}: {} of width {} for {}", given.output, name_of(found.kind),
                                   found.width, name_of(model.settings.modality)));
  if (model.settings.zero_outside_mask && !options.zero_outside_mask && !given.like) {
    session.console.note(
        "it sees scans zeroed outside the brain, as in the paper; --no-zero-outside-mask changes "
        "that");
  }
  session.console.result(
      {{"output", given.output}, {"settings", Json::parse(model.settings.to_json())}});
}

}  // namespace

void add_import(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "import", "Make a model file from PyTorch weights",
                  "dtunet import weights.safetensors -o model.safetensors --modality mr");
  const auto given = std::make_shared<ImportArguments>();
  command
      .add_option("WEIGHTS", given->weights,
                  "The state dict of a DTUNet, U-Net or cascade, saved as safetensors")
      ->required();
  command.add_option("-o,--output", given->output, "The model file")->required();
  add_modality_option(command, given->modality,
                      "What the weights were trained on; ct for a DTUNet, and else mr");
  command
      .add_option("--like", given->like,
                  "ct, mr or a model file whose settings to take, such as the one that they were "
                  "exported from")
      ->excludes("--modality");
  command
      .add_option("--patch", given->patch,
                  "Slices, rows and columns of the patches that they were trained on; 64,64,64 for "
                  "a DTUNet, and else 64,192,192")
      ->delimiter(',')
      ->type_name("D,H,W");
  command
      .add_option("--skeleton-input", given->skeleton_input,
                  "What a cascade's second network was fed; a cascade needs this or --like")
      ->check(CLI::IsMember({"image-probability", "image-logits", "probability-image"}));
  command
      .add_option("--spacing", given->options.spacing_mm,
                  "Voxel size in mm that they were trained at; 0 never resamples. 0.5 for a "
                  "DTUNet, and else 0")
      ->check(number_within(0, 100));
  command.add_flag_function(
      "--zero-outside-mask,!--no-zero-outside-mask",
      [given](int64_t count) { given->options.zero_outside_mask = count > 0; },
      "Whether they were trained on scans zeroed outside the brain, as the paper's DTUNet for CT "
      "was");
  command.add_option("--description", given->options.description,
                     "How they were trained; shown by info and in summaries");
  add_overwrite_option(command);
  command.callback([given, &session] { run_import(*given, session); });
}

}  // namespace dtunet::cli
