#include "vessel/graph_job.hpp"

#include "io/volume.hpp"
#include "tensor/error.hpp"
#include "vessel/atlas/registration.hpp"
#include "vessel/given_masks.hpp"
#include "vessel/graph/territories.hpp"
#include "vessel/scan_list.hpp"

namespace dtunet::vessel {

GraphJob::Outcome GraphJob::run() const {
  if (atlas && !scan) fail("an atlas is registered to a scan, not to a mask; give --scan too");
  const std::optional<Atlas> loaded = atlas ? std::optional(Atlas::load(*atlas)) : std::nullopt;
  std::vector<std::filesystem::path> inputs = loaded ? loaded->files() : decltype(inputs)();
  inputs.push_back(mask);
  if (scan) inputs.push_back(*scan);
  io::OutputFiles outputs(inputs);
  const io::Volume lumen = read_vessel_mask(mask);
  ReportInput report{.name = io::volume_stem(mask),
                     .grid = lumen.grid,
                     .lumen = lumen.voxels,
                     .facts = {{"Mask", mask.filename()}},
                     .warnings = lumen.warnings};
  const GraphFiles files(output_folder, report.name, further_formats);
  files.check(outputs);
  if (std::error_code gone; exists(ResultPaths(output_folder, report.name).summary, gone)) {
    fail(
        "{}: its graph would overwrite part of extract's results for {}; choose another output "
        "folder",
        mask.string(), report.name);
  }
  std::ranges::copy(files.left_over(), std::back_inserter(report.warnings));
  if (loaded) std::ranges::copy(loaded->warnings(), std::back_inserter(report.warnings));

  std::optional<Registration> registration;
  if (scan) {
    const io::Volume image = io::read_volume(*scan);
    report.warnings.insert(report.warnings.end(), image.warnings.begin(), image.warnings.end());
    report.image = aligned(image, *scan, lumen.grid, mask.native());
    if (loaded) {
      about(scan->string(),
            [&] { registration.emplace(*loaded, report.image, lumen.grid, device); });
      report.shown = registration->brain_mask().to(Device::cpu());
    }
  }
  Graph graph = about(mask.string(), [&] {
    return build_graph(lumen.voxels.to(device), {}, {}, lumen.grid, options);
  });
  if (registration) assign_territories(*registration, graph);
  if (graph.nodes.empty()) report.warnings.push_back(mask.string() + ": is empty");

  files.add_to(outputs, graph, report);
  outputs.commit();
  return {totals_of(graph), files.report(), report.warnings};
}

}  // namespace dtunet::vessel
