#include "vessel/jobs/graph_job.hpp"

#include <utility>

#include "io/volume/volume.hpp"
#include "tensor/error.hpp"
#include "vessel/atlas/registration.hpp"
#include "vessel/graph/territories.hpp"
#include "vessel/jobs/given_masks.hpp"
#include "vessel/jobs/shown_names.hpp"

namespace dtunet::vessel {

GraphJob::Outcome GraphJob::run() const {
  if (atlas && !scan) fail("an atlas is registered to a scan, not to a mask; give --scan too");
  const std::optional<Atlas> loaded = atlas ? std::optional(Atlas::load(*atlas)) : std::nullopt;
  std::vector<std::filesystem::path> inputs = loaded ? loaded->files() : decltype(inputs)();
  inputs.push_back(mask);
  if (scan) inputs.push_back(*scan);
  io::OutputFiles outputs(inputs, io::Origin::of_file(mask));
  const io::Volume lumen = read_vessel_mask(mask);
  ShownNames shown;
  for (const std::filesystem::path& input : inputs) shown.add(input);
  ReportInput report{.name = lumen.dicom_name.empty() ? io::volume_stem(mask) : lumen.dicom_name,
                     .grid = lumen.grid,
                     .lumen = lumen.voxels,
                     .facts = {{"Mask", shown.add(mask, lumen.dicom_name)}},
                     .warnings = lumen.warnings};
  const GraphFiles files(output_folder, report.name, further_formats);
  files.check(outputs);
  if (loaded) std::ranges::copy(loaded->warnings(), std::back_inserter(report.warnings));

  std::optional<Registration> registration;
  if (scan) {
    const io::Volume image = io::read_volume(*scan);
    report.warnings.insert(report.warnings.end(), image.warnings.begin(), image.warnings.end());
    shown.add(*scan, image.dicom_name);
    report.image = aligned(image, *scan, lumen.grid, mask.native());
    if (loaded) {
      if (loaded->territories()) about(mask.string(), [&] { io::expect_oriented(lumen); });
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

  const std::vector<std::string> warnings =
      std::exchange(report.warnings, shown.in(report.warnings));
  files.add_to(outputs, graph, report);
  outputs.commit();
  return {totals_of(graph), files.overview(), warnings};
}

}  // namespace dtunet::vessel
