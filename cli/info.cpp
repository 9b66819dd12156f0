#include <memory>

#include "cli/command.hpp"
#include "io/centerlines/facts.hpp"
#include "io/dicom/dicom.hpp"
#include "io/files/foreign_formats.hpp"
#include "io/volume/volume.hpp"
#include "io/volume/volume_names.hpp"
#include "kernels/runtime/precision.hpp"
#include "models/model_file.hpp"
#include "tensor/gpu.hpp"
#include "tensor/version.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::cli {
namespace {

Json machine_facts() {
  Json gpus = Json::array();
  for (int index = 0; gpu::obstacle(index).empty(); ++index)
    gpus.push_back(gpu::properties(index).name);
  Json facts{{"dtunet", version()},
             {"built_with_cuda", DTUNET_HAS_CUDA != 0},
             {"built_with_onednn", DTUNET_HAS_ONEDNN != 0},
             {"cpu_threads", cpu_threads()},
             {"free_memory_mib", Device::cpu().available_bytes() >> 20},
             {"cpu_precision", name_of(kernels::parse_precision("auto", Device::cpu()))},
             {"gpus", gpus}};
  if (gpus.empty()) facts["why_no_gpu"] = gpu::obstacle(0);
  return facts;
}

Json volume_facts(const std::string& path, Console& console) {
  const io::Volume volume = io::read_volume(path);
  console.warn(volume.warnings);
  const vessel::ModalityGuess guess = vessel::guess_modality(volume.voxels, volume.modality);
  Json facts{{"size", volume.grid.size},
             {"spacing_mm", volume.grid.spacing()},
             {"voxel_to_ras_mm", volume.grid.to_world.rows},
             {"modality", guess.modality ? name_of(*guess.modality) : "unclear"},
             {"because", guess.reason}};
  if (!volume.dicom_name.empty()) facts["name"] = volume.dicom_name;
  return facts;
}

Json centerline_facts(const std::string& path, std::optional<io::Coordinates> coordinates,
                      Console& console) {
  const io::Centerlines read = io::read_centerlines(path, {coordinates});
  console.warn(read.warnings);
  const io::LineFacts facts(read.lines);
  Json json{{"lines", read.lines.size()},
            {"points", facts.points},
            {"length_mm", facts.length_mm},
            {"components", facts.components},
            {"loops", facts.loops}};
  if (facts.box) json["box_ras_mm"] = *facts.box;
  if (facts.radius_range_mm) json["radius_range_mm"] = *facts.radius_range_mm;
  return json;
}

Json model_facts(const std::string& name) {
  const models::Model model = models::load_model(name);
  int64_t values = 0;
  for (const auto& entry : model.weights) values += entry.second.count();
  Json facts = Json::parse(model.settings.to_json());
  facts["stored_values"] = values;
  facts["format_version"] = models::kFormatVersion;
  return facts;
}

struct InfoOptions {
  std::optional<std::string> file;
  std::optional<io::Coordinates> coordinates;
};

void run_info(const InfoOptions& options, Console& console) {
  const auto& [file, coordinates] = options;
  const bool is_volume = file && (io::is_volume_name(*file) || io::is_dicom(*file));
  if (file) io::refuse_foreign_format(*file);
  const Json facts = !file                           ? machine_facts()
                     : is_volume                     ? volume_facts(*file, console)
                     : io::is_centerline_name(*file) ? centerline_facts(*file, coordinates, console)
                                                     : model_facts(*file);
  console.result(facts);
  if (console.json) return;
  for (const auto& fact : facts.items()) {
    fmt::print("{:<24}", fact.key());
    Console::print_line(fact.value());
  }
}

}  // namespace

void add_info(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "info",
                                  "Show the facts of a scan, centerlines, a model or this machine",
                                  "dtunet info ct");
  const auto options = std::make_shared<InfoOptions>();
  command.add_option("FILE", options->file,
                     "A volume, centerlines, a model file, ct or mr; nothing for this machine");
  add_coordinates_option(command, options->coordinates);
  command.callback([options, &session] { run_info(*options, session.console); });
}

}  // namespace dtunet::cli
