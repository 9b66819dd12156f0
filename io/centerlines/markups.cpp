#include <algorithm>

#include <nlohmann/json.hpp>

#include "io/centerlines/formats.hpp"
#include "io/centerlines/jumps.hpp"
#include "io/text/csv.hpp"
#include "io/text/json_input.hpp"
#include "io/text/text.hpp"

// 3D Slicer's markups, as JSON and in the older .fcsv.
namespace dtunet::io {
namespace {

using Json = nlohmann::json;

constexpr const char* kSchema =
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#";

/// Runs `work`, and names `field` in whatever goes wrong.
template <class Work>
auto in_field(const std::string& field, Work work) {
  return about(field, [&] {
    try {
      return work();
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      fail("{}; save the markups again with 3D Slicer", message.substr(message.find(' ') + 1, 200));
    }
  });
}

/// A unit is a word, or a code that starts with one.
double millimetres_of(const Json& markup) {
  const Json units = markup.value("coordinateUnits", Json("mm"));
  const std::string unit = units.is_array() ? units.at(0) : units;
  const std::optional<double> mm = millimetres_in(unit);
  if (!mm) fail("coordinateUnits is {}; save the markups in mm", excerpt(unit));
  return *mm;
}

/// VMTK's extension keeps them as a measurement.
std::vector<double> radii_of(const Json& markup, size_t points) {
  for (const Json& measurement : markup.value("measurements", Json::array())) {
    if (lower_case(measurement.value("name", "")) != "radius" ||
        !measurement.contains("controlPointValues"))
      continue;
    std::vector<double> radii;
    for (const Json& value : measurement.at("controlPointValues"))
      radii.push_back(value.is_null() ? 0 : value.get<double>());
    if (radii.size() != points)
      fail("has {} radii for {} points; remove the measurement Radius", radii.size(), points);
    return radii;
  }
  return std::vector<double>(points);
}

bool is_placed(const Json& point) {
  const std::string status = keyword_of(point.value("positionStatus", "defined"));
  if (status != "defined" && status != "undefined" && status != "preview" && status != "missing")
    fail("its positionStatus, {}, is unknown; write defined or undefined", excerpt(status));
  return status == "defined";
}

void add_markup(const Json& markup, StoredLines& stored) {
  const std::string type = markup.at("type");
  if (type != "Curve" && type != "ClosedCurve" && type != "Line" && type != "Fiducial")
    return stored.warnings.push_back(
        fmt::format("its markup of type {} is no line, and is left out", excerpt(type)));

  const Coordinates system = coordinates_named(markup.value("coordinateSystem", "LPS"));
  if (!stored.stated) stored.stated = system;
  const double mm = millimetres_of(markup);
  const double across = system == stored.stated ? mm : -mm;
  const Affine to_stated = Affine::scaling({across, across, mm});
  const Json points = markup.value("controlPoints", Json::array());
  const std::vector<double> radii = radii_of(markup, points.size());
  Polyline line;
  for (size_t i = 0; i < points.size(); ++i) {
    in_field(fmt::format("controlPoints[{}]", i), [&] {
      if (!is_placed(points.at(i))) return;
      const Json& position = points.at(i).at("position");
      if (position.size() != 3) fail("its position is not three numbers; correct it");
      line.points.push_back(checked_point(to_stated(position.get<Point>())));
      line.radii_mm.push_back(checked_radius(radii[i] * mm));
    });
  }
  if (type == "Fiducial") return add_loose_points(line, stored);
  add_curve(line, stored);
  if (type == "ClosedCurve" && !line.points.empty()) {
    stored.lines.back().points.push_back(line.points.front());
    stored.lines.back().radii_mm.push_back(line.radii_mm.front());
  }
}

}  // namespace

StoredLines parse_markups(std::string_view text) {
  Json root = parse_json<Json>(text);
  const Json markups = in_field("markups", [&]() -> Json { return std::move(root.at("markups")); });
  StoredLines stored;
  for (size_t i = 0; i < markups.size(); ++i)
    in_field(fmt::format("markups[{}]", i), [&] { add_markup(markups.at(i), stored); });
  return stored;
}

StoredLines parse_fcsv(std::string_view text) {
  const Table table(text);
  StoredLines stored;
  for (const std::string& comment : table.comments) {
    if (!lower_case(comment).starts_with("coordinatesystem")) continue;
    const std::string_view value = std::string_view(comment).substr(comment.find('=') + 1);
    const std::string_view name = trimmed(value.substr(0, value.find_first_of(",;\t\"")));
    // Older versions of Slicer number the systems.
    stored.stated = name == "2" ? Coordinates::voxels
                                : coordinates_named(name == "0"   ? "RAS"
                                                    : name == "1" ? "LPS"
                                                                  : name);
  }
  Polyline line;
  const auto first_point = std::ranges::find_if(table.rows, &Row::numbers);  // below any titles
  if (first_point == table.rows.end() && !table.rows.empty())
    fail("no line has the numbers x, y and z; check that it is a file of 3D Slicer");
  for (const Row& row : std::span(first_point, table.rows.end())) {
    // Slicer 5 adds a status after the columns that the header lists; 2 is "defined".
    constexpr size_t kStatus = 14;
    if (row.fields.size() == kStatus + 2 && number_in(row.fields[kStatus]).value_or(2) != 2)
      continue;
    on_line(row.line, [&] {
      line.points.push_back(checked_point({row.number(1), row.number(2), row.number(3)}));
    });
  }
  line.radii_mm.resize(line.points.size());
  add_loose_points(line, stored);
  return stored;
}

std::string markups_text(const std::vector<Polyline>& lines) {
  Json markups = Json::array();
  for (const Polyline& line : lines) {
    Json points = Json::array();
    for (const Point& point : line.points) points.push_back({{"position", point}});
    Json curve{{"type", "Curve"},
               {"coordinateSystem", "RAS"},
               {"coordinateUnits", "mm"},
               {"controlPoints", std::move(points)}};
    if (!line.radii_mm.empty()) {
      curve["measurements"].push_back({{"name", "Radius"},
                                       {"enabled", true},
                                       {"units", "mm"},
                                       {"controlPointValues", line.radii_mm}});
    }
    markups.push_back(std::move(curve));
  }
  return Json{{"@schema", kSchema}, {"markups", std::move(markups)}}.dump() + '\n';
}

}  // namespace dtunet::io
