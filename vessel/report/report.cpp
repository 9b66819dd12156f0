#include "vessel/report/report.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/files/embed.hpp"
#include "io/text/json.hpp"
#include "kernels/runtime/expect.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/version.hpp"
#include "vessel/graph/totals.hpp"
#include "vessel/report/inside_head.hpp"
#include "vessel/report/mip.hpp"

DTUNET_EMBED(page, "page.html")
DTUNET_EMBED(style, "page.css")
DTUNET_EMBED(data, "data.js")
DTUNET_EMBED(colours, "colours.js")
DTUNET_EMBED(view, "view.js")
DTUNET_EMBED(turntable, "turntable.js")
DTUNET_EMBED(table, "table.js")
DTUNET_EMBED(summary, "summary.js")
DTUNET_EMBED(main, "main.js")

// page/data.js describes the JSON that is written here.
namespace dtunet::vessel {
namespace {

using Json = nlohmann::json;

constexpr int kLongestSide = 640;  // pixels
/// Paths are thinned to about this many points besides their ends, to keep the page small.
constexpr size_t kMostPoints = 100'000;

/// Around the voxels of `mask`, or the whole grid if there are none, and around the graph.
Frame frame_around(const io::Grid& grid, const Tensor& mask, const Graph& graph) {
  kernels::Box box = mask.defined() ? kernels::bounding_box(mask) : kernels::Box{};
  if (box.extent.voxels() == 0) box = {.extent = {grid.size[2], grid.size[1], grid.size[0]}};
  Points subject;
  for (const double i : {box.x, box.x + box.extent.w - 1}) {
    for (const double j : {box.y, box.y + box.extent.h - 1}) {
      for (const double k : {box.z, box.z + box.extent.d - 1})
        subject.push_back(grid.to_world({i, j, k}));
    }
  }
  for (const Branch& branch : graph.branches)
    subject.insert(subject.end(), branch.path.points.begin(), branch.path.points.end());
  Frame frame(subject, std::ranges::max(grid.spacing()), kLongestSide);
  for (int axis = 0; axis < 3; ++axis) {  // a slab's views need room for their labels
    const int added = std::max(0, kLongestSide / 3 - frame.pixels[axis]);
    frame.pixels[axis] += added;
    frame.high[axis] += added / frame.pixels_per_mm / 2;
  }
  return frame;
}

/// With its volumes on the CPU, and nothing shown that could be a face.
ReportInput to_show(ReportInput input) {
  const auto bring = [&](const char* name, Tensor& volume, DType dtype) {
    kernels::expect_tensor(name, volume, input.grid.shape(), dtype, volume.device());
    volume = volume.to(Device::cpu());
  };
  bring("lumen", input.lumen, DType::u8);
  if (!input.image.defined()) return input;
  bring("image", input.image, DType::f32);
  Tensor inside = inside_head(input.image, input.grid);
  if (input.shown.defined()) {
    bring("shown", input.shown, DType::u8);
    inside = kernels::logical_and(inside, input.shown);
  }
  // With no tissue around them, the vessels would set both ends of the grey scale.
  if (kernels::count_foreground(inside) == 0) input.image = {};
  input.shown = kernels::logical_or(inside, input.lumen);
  return input;
}

Json projections_json(const ReportInput& input, const Frame& frame) {
  const std::array<io::Picture, 3> pictures =
      max_intensity_projections(frame, input.grid, input.image, input.shown, input.lumen);
  std::array<std::string, 3> pngs;
#pragma omp parallel for
  for (int i = 0; i < 3; ++i) pngs[i] = io::base64(io::encode_png(pictures[i]));

  Json views;
  for (int i = 0; i < 3; ++i)
    views.push_back({{"across", kViews[i].across}, {"down", kViews[i].down}, {"png", pngs[i]}});
  return {{"of", input.image.defined() ? "scan" : "lumen"},
          {"pixels", frame.pixels},
          {"pixelsPerMm", frame.pixels_per_mm},
          {"views", views}};
}

Json paths_json(const Graph& graph, const Frame& frame) {
  constexpr double kReach = std::numeric_limits<int16_t>::max();
  const double unit_mm = kLongestSide / frame.pixels_per_mm / (2 * kReach);
  std::vector<int16_t> numbers;
  const auto add = [&](double mm) {
    numbers.push_back(static_cast<int16_t>(std::lround(std::clamp(mm / unit_mm, -kReach, kReach))));
  };
  size_t all_points = 0;
  for (const Branch& branch : graph.branches) all_points += branch.path.points.size();
  const size_t stride = all_points / kMostPoints + 1;

  std::vector<int> counts;
  for (const Branch& branch : graph.branches) {
    const auto& [points, radii_mm] = branch.path;
    int& count = counts.emplace_back();
    for (size_t i = 0; i < points.size(); ++i) {
      if (i % stride != 0 && i + 1 != points.size()) continue;
      for (int axis = 0; axis < 3; ++axis)
        add(points[i][axis] - frame.high[axis] + frame.pixels[axis] / frame.pixels_per_mm / 2);
      add(radii_mm.at(i));
      ++count;
    }
  }
  return {{"unitMm", unit_mm},
          {"counts", counts},
          {"points", io::base64(std::as_bytes(std::span(numbers)))}};
}

Json branches_json(const Graph& graph, const GraphTotals& totals) {
  std::map<std::string, size_t> territories;
  for (size_t i = 0; i < totals.territories.size(); ++i)
    territories[totals.territories[i].name] = i;
  // Whole numbers are the shortest in JSON.
  const auto scaled = [](const std::optional<double>& value, double factor) {
    return value ? Json(std::llround(*value * factor)) : Json();
  };
  Json rows = Json::array();
  for (const Branch& branch : graph.branches) {
    const auto territory = territories.find(branch.territory);
    rows.push_back(Json::array_t{
        scaled(branch.length_mm, 100), scaled(branch.radius_mm, 100),
        scaled(branch.least_radius_mm, 100), scaled(branch.greatest_radius_mm, 100),
        scaled(branch.tortuosity, 100), scaled(branch.from.angle_degrees, 1),
        scaled(branch.to.angle_degrees, 1),
        territory == territories.end() ? Json() : Json(territory->second),
        int{branch.cut_by_border} + 2 * int{branch.too_thin} + 4 * int{branch.bridged}});
  }
  return rows;
}

Json totals_json(const GraphTotals& totals) {
  Json territories = Json::array();
  for (const auto& [name, length_mm] : totals.territories)
    territories.push_back({{"name", name}, {"lengthMm", length_mm}});
  Json sides = Json::array();
  for (const SideRatio& side : totals.sides) {
    sides.push_back({{"name", side.name},
                     {"leftMm", side.left_mm},
                     {"rightMm", side.right_mm},
                     {"ratio", side.left_to_right ? Json(*side.left_to_right) : Json()}});
  }
  return {{"branches", totals.branches},  {"junctions", totals.junctions},
          {"ends", totals.ends},          {"components", totals.components},
          {"loops", totals.loops},        {"bridged", totals.bridged},
          {"lengthMm", totals.length_mm}, {"radiusMm", totals.mean_radius_mm},
          {"territories", territories},   {"sides", sides}};
}

/// JSON that no text in it can break out of a <script> element: only "<" means anything there.
std::string inert(const Json& data) {
  std::string text;
  for (const char letter : io::json_text(data)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

std::string report_html(const ReportInput& given, const Graph& graph) {
  const ReportInput input = to_show(given);
  const Frame frame =
      frame_around(input.grid, input.image.defined() ? input.shown : input.lumen, graph);
  const GraphTotals totals = totals_of(graph);
  const Json data{{"name", input.name},
                  {"version", version()},
                  {"size", input.grid.size},
                  {"spacingMm", input.grid.spacing()},
                  {"facts", input.facts},
                  {"warnings", input.warnings},
                  {"totals", totals_json(totals)},
                  {"projections", projections_json(input, frame)},
                  {"paths", paths_json(graph, frame)},
                  {"branches", branches_json(graph, totals)}};
  const io::Bytes script =
      io::joined({embedded_data(), embedded_colours(), embedded_view(), embedded_turntable(),
                  embedded_table(), embedded_summary(), embedded_main()});
  return fmt::format(fmt::runtime(io::text_of(embedded_page())),
                     fmt::arg("style", io::text_of(embedded_style())),
                     fmt::arg("data", inert(data)), fmt::arg("script", io::text_of(script)));
}

}  // namespace dtunet::vessel
