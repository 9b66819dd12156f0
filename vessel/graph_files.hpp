#pragma once

#include <set>

#include "io/output_files.hpp"
#include "vessel/report/report.hpp"

namespace dtunet::vessel {

/// Those that are written only on request.
enum class GraphFormat { graphml, swc, markups };

/// The files that show the graph of the scan or mask called `name`.
class GraphFiles {
 public:
  GraphFiles(const std::filesystem::path& folder, const std::string& name,
             std::set<GraphFormat> further);

  /// Fails unless all can be written.
  void check(const io::OutputFiles& outputs) const;
  /// A warning for each file in a format that was not asked for this time.
  std::vector<std::string> left_over() const;
  void add_to(io::OutputFiles& outputs, const Graph& graph, const ReportInput& shown) const;

  std::filesystem::path report() const { return path("_report.html"); }

 private:
  std::filesystem::path path(const std::string& ending) const { return stem_ + ending; }

  std::string stem_;
  std::set<GraphFormat> further_;
};

}  // namespace dtunet::vessel
