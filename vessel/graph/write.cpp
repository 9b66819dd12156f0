#include "vessel/graph/write.hpp"

#include <cmath>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "io/centerlines/vtp.hpp"
#include "io/text/csv.hpp"
#include "io/text/json.hpp"
#include "vessel/graph/columns.hpp"

namespace dtunet::vessel {
namespace {

using Json = nlohmann::ordered_json;
using Type = BranchColumn::Type;

/// Seven digits are what VTP keeps, and suit micrometres as well as millimetres.
std::string digits(double value) { return fmt::format("{:.7g}", value); }

/// How a format spells what is not a number.
struct Spelling {
  std::string_view missing;
  std::string_view yes;
  std::string_view no;
  std::string (*quoted)(const std::string&);

  std::string operator()(std::monostate /*none*/) const { return std::string(missing); }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return digits(value); }
  std::string operator()(bool value) const { return std::string(value ? yes : no); }
  std::string operator()(std::string_view text) const {
    return text.empty() ? std::string(missing) : quoted(std::string(text));
  }
};

constexpr Spelling kCsv{"", "1", "0", io::csv_text};
constexpr Spelling kJson{"null", "true", "false",
                         [](const std::string& text) { return io::json_text(Json(text)); }};
constexpr Spelling kXml{"", "true", "false", [](const std::string& text) { return text; }};

/// Appends a JSON array. A tree of values for every point would take far more time and memory.
void append_list(std::string& json, size_t count, std::string_view separator, const auto& append) {
  json += '[';
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) json += separator;
    append(i);
  }
  json += ']';
}

void declare(pugi::xml_node root, const char* owner, const char* name, const char* type) {
  pugi::xml_node key = root.append_child("key");
  key.append_attribute("id") = fmt::format("{}_{}", owner, name).c_str();
  key.append_attribute("for") = owner;
  key.append_attribute("attr.name") = name;
  key.append_attribute("attr.type") = type;
}

void annotate(pugi::xml_node element, const char* name, const Cell& cell) {
  const std::string text = std::visit(kXml, cell);
  if (text.empty()) return;
  pugi::xml_node data = element.append_child("data");
  data.append_attribute("key") = fmt::format("{}_{}", element.name(), name).c_str();
  data.text() = text.c_str();
}

}  // namespace

std::string branches_csv(const Graph& graph) {
  std::string csv;
  const auto add_row = [&](const auto& field) {
    for (const BranchColumn& column : branch_columns()) csv += field(column) + ',';
    csv.back() = '\n';
  };
  add_row([](const BranchColumn& column) { return std::string(column.name); });
  for (size_t i = 0; i < graph.branches.size(); ++i)
    add_row([&](const BranchColumn& column) { return std::visit(kCsv, column.of(graph, i)); });
  return csv;
}

std::string graph_json(const Graph& graph) {
  std::string json = fmt::format(R"({{"space":"RAS","units":"mm","totals":{},{}"nodes":)",
                                 totals_json(totals_of(graph)), '\n');
  const auto out = std::back_inserter(json);
  append_list(json, graph.nodes.size(), ",\n", [&](size_t i) {
    const Node& node = graph.nodes[i];
    fmt::format_to(
        out, R"({{"node":{},"position":[{:.7g}],"radius_mm":{:.7g},"degree":{},"component":{}}})",
        i, fmt::join(node.position, ","), node.radius_mm, node.degree, node.component);
  });
  json += ",\n\"branches\":";
  append_list(json, graph.branches.size(), ",\n", [&](size_t i) {
    json += '{';
    for (const BranchColumn& column : branch_columns())
      fmt::format_to(out, R"("{}":{},)", column.name, std::visit(kJson, column.of(graph, i)));
    const io::Polyline& path = graph.branches[i].path;
    json += R"("points":)";
    append_list(json, path.points.size(), ",",
                [&](size_t k) { fmt::format_to(out, "[{:.7g}]", fmt::join(path.points[k], ",")); });
    fmt::format_to(out, R"(,"radii_mm":[{:.4g}]}})", fmt::join(path.radii_mm, ","));
  });
  return json + "}\n";
}

std::string graph_ml(const Graph& graph) {
  constexpr const char* kTypes[] = {"long", "double", "boolean", "string"};
  constexpr const char* kAxes[] = {"x", "y", "z"};
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("graphml");
  root.append_attribute("xmlns") = "http://graphml.graphdrawing.org/xmlns";
  for (const char* axis : kAxes) declare(root, "node", axis, "double");
  declare(root, "node", "radius_mm", "double");
  for (const BranchColumn& column : branch_columns())
    declare(root, "edge", column.name, kTypes[static_cast<int>(column.type)]);

  pugi::xml_node body = root.append_child("graph");
  body.append_attribute("edgedefault") = "undirected";
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    pugi::xml_node node = body.append_child("node");
    node.append_attribute("id") = i;
    for (int axis = 0; axis < 3; ++axis) annotate(node, kAxes[axis], graph.nodes[i].position[axis]);
    annotate(node, "radius_mm", graph.nodes[i].radius_mm);
  }
  for (size_t i = 0; i < graph.branches.size(); ++i) {
    pugi::xml_node edge = body.append_child("edge");
    edge.append_attribute("source") = graph.branches[i].from.node;
    edge.append_attribute("target") = graph.branches[i].to.node;
    for (const BranchColumn& column : branch_columns())
      annotate(edge, column.name, column.of(graph, i));
  }
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

io::Bytes graph_vtp(const Graph& graph) {
  const auto number = []<class T>(const T& value) -> double {
    if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(value);
    return NAN;
  };
  std::vector<io::LineValues> arrays;
  for (const BranchColumn& column : branch_columns()) {
    std::vector<double> numbers;
    std::vector<std::string> texts;
    for (size_t i = 0; i < graph.branches.size(); ++i) {
      const Cell cell = column.of(graph, i);
      if (column.type == Type::text) {
        texts.push_back(std::visit(kXml, cell));
      } else {
        numbers.push_back(std::visit(number, cell));
      }
    }
    arrays.push_back({column.name, std::move(numbers)});
    if (column.type == Type::text) arrays.back().values = std::move(texts);
  }
  return io::encode_vtp(paths_of(graph), arrays);
}

std::string totals_json(const GraphTotals& totals) {
  const auto rounded = [](double value) { return std::stod(digits(value)); };
  Json json{{"branches", totals.branches},
            {"junctions", totals.junctions},
            {"ends", totals.ends},
            {"components", totals.components},
            {"loops", totals.loops},
            {"bridged", totals.bridged},
            {"length_mm", rounded(totals.length_mm)},
            {"mean_radius_mm", rounded(totals.mean_radius_mm)}};
  for (const auto& [name, length_mm] : totals.territories)
    json["length_mm_by_territory"][name] = rounded(length_mm);
  for (const auto& [name, left_mm, right_mm, ratio] : totals.sides) {
    json["sides"][name] = {{"left_mm", rounded(left_mm)},
                           {"right_mm", rounded(right_mm)},
                           {"left_to_right", ratio ? Json(rounded(*ratio)) : Json()}};
  }
  return io::json_text(json);
}

std::vector<io::Polyline> paths_of(const Graph& graph) {
  std::vector<io::Polyline> paths;
  paths.reserve(graph.branches.size());
  for (const Branch& branch : graph.branches) paths.push_back(branch.path);
  return paths;
}

}  // namespace dtunet::vessel
