#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "vessel/jobs/graph_files.hpp"
#include "vessel/jobs/scan_list.hpp"
#include "vessel/jobs/summary.hpp"

namespace dtunet::vessel {

struct BatchRequest {
  std::vector<std::filesystem::path> inputs;  // scans, or folders of them
  std::filesystem::path output_folder;
  /// Several form an ensemble. With none, each scan's intensities choose a built-in one.
  std::vector<std::string> models;
  std::optional<std::filesystem::path> mask;
  /// Gives territories and, unless there is another mask or the options want none, the mask.
  std::optional<std::filesystem::path> atlas;
  std::set<GraphFormat> further_formats{GraphFormat::report};
  ExtractOptions options;
  /// Processes that get the same request, each with its own `rank`, take the scans in turn.
  int rank = 0;
  int ranks = 1;
};

/// Hears how a batch goes.
class BatchListener {
 public:
  virtual ~BatchListener() = default;
  /// Scan `number` of `count`, from 1 and over all ranks, is read and has its model.
  virtual void started(const std::filesystem::path& scan, const Summary& so_far, size_t number,
                       size_t count) = 0;
  virtual void progressed(int64_t done, int64_t total) = 0;
  virtual void finished(const Summary& summary) = 0;
  virtual void failed(const std::filesystem::path& scan, const std::string& message) = 0;
};

/// From files to files. A scan that fails leaves no file, and the others go on. It throws only for
/// what would fail them all: a bad model, mask, atlas or output folder.
void extract_batch(const BatchRequest& request, BatchListener& listener);

}  // namespace dtunet::vessel
