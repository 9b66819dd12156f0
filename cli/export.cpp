#include <memory>

#include "cli/command.hpp"
#include "io/files/output_files.hpp"
#include "io/safetensors.hpp"
#include "models/model_file.hpp"

namespace dtunet::cli {
namespace {

struct ExportArguments {
  std::string model;
  std::string output;
};

/// Under a name like model.pth, the file would be taken for a pickle.
std::string misnamed(const std::string& output) {
  if (output.ends_with(".safetensors")) return "";
  return fmt::format(
      "'{}' must end in .safetensors. Only Python writes a .pth: "
      "torch.save(safetensors.torch.load_file(EXPORTED), PTH)",
      output);
}

void run_export(const ExportArguments& given, Session& session) {
  io::OutputFiles outputs({given.model}, io::Origin::of_file(given.model));
  outputs.check(given.output);
  const models::Model model = models::load_model(given.model);
  outputs.add(given.output, io::encode_safetensors({models::export_weights(model), {}}));
  outputs.commit();
  const models::Architecture& architecture = model.settings.architecture;
  session.console.note(
      fmt::format("{}: {} of width {}; `dtunet info {}` shows what input it expects", given.output,
                  name_of(architecture.kind), architecture.width, given.model));
  session.console.result(
      {{"output", given.output}, {"settings", Json::parse(model.settings.to_json())}});
}

}  // namespace

void add_export(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "export", "Write a model's weights as a PyTorch state dict",
                  "dtunet export ct -o weights.safetensors");
  const auto given = std::make_shared<ExportArguments>();
  command.add_option("MODEL", given->model, "ct, mr or a model file")->required();
  command.add_option("-o,--output", given->output, "The state dict, in fp32, as .safetensors")
      ->required()
      ->check(misnamed);
  add_overwrite_option(command);
  command.callback([given, &session] { run_export(*given, session); });
}

}  // namespace dtunet::cli
