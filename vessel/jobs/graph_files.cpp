#include "vessel/jobs/graph_files.hpp"

#include <utility>

#include "io/centerlines/centerlines.hpp"
#include "vessel/graph/write.hpp"

namespace dtunet::vessel {
namespace {

constexpr const char* kVtp = "_graph.vtp";
constexpr const char* kJson = "_graph.json";
constexpr const char* kCsv = "_branches.csv";

constexpr std::pair<GraphFormat, const char*> kFurther[] = {
    {GraphFormat::report, "_report.html"},
    {GraphFormat::graphml, "_graph.graphml"},
    {GraphFormat::swc, "_graph.swc"},
    {GraphFormat::markups, "_graph.mrk.json"}};

}  // namespace

GraphFiles::GraphFiles(const std::filesystem::path& folder, const std::string& name,
                       std::set<GraphFormat> further)
    : stem_(folder / name), further_(std::move(further)) {}

void GraphFiles::check(const io::OutputFiles& outputs) const {
  for (const char* usual : {kVtp, kJson, kCsv}) outputs.check(path(usual));
  for (const auto& [format, ending] : kFurther) outputs.check(path(ending));
}

std::filesystem::path GraphFiles::overview() const {
  return path(further_.contains(GraphFormat::report) ? kFurther[0].second : kCsv);
}

void GraphFiles::add_to(io::OutputFiles& outputs, const Graph& graph,
                        const ReportInput& shown) const {
  outputs.add(path(kVtp), graph_vtp(graph));
  outputs.add(path(kJson), io::bytes_of(graph_json(graph)));
  outputs.add(path(kCsv), io::bytes_of(branches_csv(graph)));
  for (const auto& [format, ending] : kFurther) {
    const std::filesystem::path file = path(ending);
    if (!further_.contains(format)) {
      outputs.remove(file);
    } else if (format == GraphFormat::report) {
      outputs.add(file, io::bytes_of(report_html(shown, graph)));
    } else if (format == GraphFormat::graphml) {
      outputs.add(file, io::bytes_of(graph_ml(graph)));
    } else {
      outputs.add(file, io::encode_centerlines(file, paths_of(graph)));
    }
  }
}

}  // namespace dtunet::vessel
