#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dtunet::vessel {

/// Where the results for the scan called `name` go.
struct ResultPaths {
  ResultPaths(const std::filesystem::path& folder, const std::string& name);

  std::filesystem::path lumen;
  std::filesystem::path centerline;
  std::filesystem::path summary;
};

struct ListedScan {
  std::filesystem::path path;
  std::string name;      // empty for DICOM, which gets its name when it is read
  std::string obstacle;  // why it cannot be worked on, if that is known already
  std::vector<std::string> warnings{};
};

/// The scans that files and folders stand for, each once. In a folder, segmentations and the
/// results of an earlier run are not scans. Of two scans with one name, the second has an obstacle.
std::vector<ListedScan> list_scans(const std::vector<std::filesystem::path>& inputs);

}  // namespace dtunet::vessel
