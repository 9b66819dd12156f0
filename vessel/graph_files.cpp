#include "vessel/graph_files.hpp"

#include <utility>

#include "io/centerlines.hpp"
#include "vessel/graph/write.hpp"

namespace dtunet::vessel {
namespace {

constexpr const char* kVtp = "_graph.vtp";
constexpr const char* kJson = "_graph.json";
constexpr const char* kCsv = "_branches.csv";

const char* ending_of(GraphFormat format) {
  constexpr const char* kEndings[] = {"_graph.graphml", "_graph.swc", "_graph.mrk.json"};
  return kEndings[static_cast<int>(format)];
}

}  // namespace

GraphFiles::GraphFiles(const std::filesystem::path& folder, const std::string& name,
                       std::set<GraphFormat> further)
    : stem_(folder / name), further_(std::move(further)) {}

void GraphFiles::check(const io::OutputFiles& outputs) const {
  for (const auto& usual : {path(kVtp), path(kJson), path(kCsv), report()}) outputs.check(usual);
  for (const GraphFormat format : further_) outputs.check(path(ending_of(format)));
}

std::vector<std::string> GraphFiles::left_over() const {
  using enum GraphFormat;
  std::vector<std::string> warnings;
  for (const GraphFormat format : {graphml, swc, markups}) {
    const std::filesystem::path file = path(ending_of(format));
    if (std::error_code gone; !further_.contains(format) && exists(file, gone))
      warnings.push_back(file.native() + ": is left from an earlier graph; --formats renews it");
  }
  return warnings;
}

void GraphFiles::add_to(io::OutputFiles& outputs, const Graph& graph,
                        const ReportInput& shown) const {
  outputs.add(path(kVtp), graph_vtp(graph));
  outputs.add(path(kJson), io::bytes_of(graph_json(graph)));
  outputs.add(path(kCsv), io::bytes_of(branches_csv(graph)));
  outputs.add(report(), io::bytes_of(report_html(shown, graph)));
  for (const GraphFormat format : further_) {
    const std::filesystem::path file = path(ending_of(format));
    if (format == GraphFormat::graphml) {
      outputs.add(file, io::bytes_of(graph_ml(graph)));
    } else {
      outputs.add(file, io::encode_centerlines(file, paths_of(graph)));
    }
  }
}

}  // namespace dtunet::vessel
