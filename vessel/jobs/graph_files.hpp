#pragma once

#include <set>

#include "io/files/output_files.hpp"
#include "vessel/report/report.hpp"

namespace dtunet::vessel {

/// Those that may be left out.
enum class GraphFormat { report, graphml, swc, markups };

/// The files that show the graph of the scan or mask called `name`. Those of an earlier graph in
/// the other formats are removed.
class GraphFiles {
 public:
  GraphFiles(const std::filesystem::path& folder, const std::string& name,
             std::set<GraphFormat> further);

  /// Fails unless all can be written or removed.
  void check(const io::OutputFiles& outputs) const;
  void add_to(io::OutputFiles& outputs, const Graph& graph, const ReportInput& shown) const;

  /// The one to look at first.
  std::filesystem::path overview() const;

 private:
  std::filesystem::path path(const std::string& ending) const { return stem_ + ending; }

  std::string stem_;
  std::set<GraphFormat> further_;
};

}  // namespace dtunet::vessel
