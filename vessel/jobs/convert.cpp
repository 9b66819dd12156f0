#include "vessel/jobs/convert.hpp"

#include <algorithm>
#include <cmath>

#include "io/overrides.hpp"
#include "io/volume/volume.hpp"
#include "io/volume/volume_writer.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/points.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/lumen/annotation.hpp"
#include "vessel/preprocess/sorted_values.hpp"

namespace dtunet::vessel {
namespace {

Converted from_volume(const ConvertRequest& request, io::OutputFiles& outputs) {
  if (!io::is_centerline_name(request.output) && !io::overrides().mask_threshold) {
    return {"volume", io::add_converted(outputs, request.input, request.output)};
  }
  const io::Volume mask = io::read_mask(request.input);
  if (!io::is_centerline_name(request.output)) {
    io::add_volume(outputs, request.output, mask.voxels, mask);
    return {"mask", mask.warnings};
  }
  const auto trace = [&] { return lines_of_mask(mask.voxels, mask.grid); };
  outputs.add(request.output,
              io::encode_centerlines(request.output, about(request.input.native(), trace)));
  return {"centerlines", mask.warnings};
}

/// A head is too symmetric for its outline to tell RAS from LPS, but vessels are bright.
void expect_to_lie_on_vessels(const std::vector<io::Polyline>& lines, const io::Volume& scan) {
  const auto brightness = [&](double sign) {
    Points points;
    for (const io::Polyline& line : lines) {
      for (const auto& [x, y, z] : line.points) points.push_back({sign * x, sign * y, z});
    }
    std::vector<float> values = values_at(scan.voxels, scan.grid, points);
    std::erase_if(values, [](float value) { return std::isnan(value); });
    std::ranges::sort(values);
    return values.empty() ? -INFINITY : quantile(values, 0.5);
  };
  if (brightness(1) > brightness(-1)) return;
  fail(
      "states no coordinate system, and fits the scan no better than its mirror image; add "
      "--coordinates ras or lps");
}

Converted from_centerlines(const ConvertRequest& request, io::OutputFiles& outputs) {
  const io::Volume scan = request.like ? io::read_volume(*request.like) : io::Volume();
  io::Centerlines read = io::read_centerlines(
      request.input, {request.coordinates, request.like ? std::optional(scan.grid) : std::nullopt});
  const std::vector<io::Polyline>& lines = read.lines;
  std::vector<std::string>& warnings = read.warnings;
  warnings.insert(warnings.begin(), scan.warnings.begin(), scan.warnings.end());
  if (io::is_centerline_name(request.output)) {
    outputs.add(request.output, io::encode_centerlines(request.output, lines));
    return {"centerlines", warnings};
  }
  if (read.may_be_mirrored)
    about(request.input.native(), [&] { expect_to_lie_on_vessels(lines, scan); });
  const bool has_radii =
      std::ranges::any_of(lines, [](const io::Polyline& line) { return !line.radii_mm.empty(); });
  if (!has_radii && !request.centerline) {
    warnings.push_back(
        request.input.native() +
        ": has no radii, so only its lines are drawn; dtunet lumen finds the vessels around them");
  }
  const bool fills = has_radii && !request.centerline;
  if (fills) about(request.input.native(), [&] { expect_radii(lines, "add --centerline"); });
  io::add_volume(outputs, request.output, (fills ? draw_tubes : draw_centerlines)(lines, scan.grid),
                 scan);
  return {fills ? "tube mask" : "centerline mask", warnings};
}

}  // namespace

std::string ConvertRequest::misuse() const {
  const bool from_lines = io::is_centerline_name(input);
  const bool draws = from_lines && !io::is_centerline_name(output);
  if (!from_lines && (like || coordinates))
    return "--like and --coordinates need a centerline file as IN";
  if (centerline && !draws) return "--centerline needs a centerline file as IN and a volume as OUT";
  if (draws && !like && io::is_volume_name(output))
    return "a mask of centerlines needs their scan's grid; add --like SCAN";
  return "";
}

Converted convert(const ConvertRequest& request) {
  if (!io::is_centerline_name(request.output) && !io::is_volume_name(request.output)) {
    fail(
        "{}: names no format; end it in .nii.gz, .nii, .nrrd, .nhdr, .mha or .mhd for a volume, or "
        "in .vtp, .swc, .mrk.json or .csv for centerlines",
        request.output.native());
  }
  if (io::is_volume_name(request.output)) io::check_volume_output_name(request.output);
  io::OutputFiles outputs({request.input, request.like.value_or(request.input)},
                          io::Origin::of_file(request.input));
  outputs.check(request.output);
  Converted converted = io::is_centerline_name(request.input) ? from_centerlines(request, outputs)
                                                              : from_volume(request, outputs);
  outputs.commit();
  return converted;
}

}  // namespace dtunet::vessel
