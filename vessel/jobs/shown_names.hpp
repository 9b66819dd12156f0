#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace dtunet::vessel {

/// What results call a job's inputs. Folders are often named after patients, so none is shown.
class ShownNames {
 public:
  /// A file is called by its own name, and DICOM by the one that it was given.
  const std::string& add(const std::filesystem::path& path, const std::string& dicom_name = "");

  /// Messages that were written with the inputs' paths.
  std::vector<std::string> in(std::vector<std::string> messages) const;

 private:
  std::map<std::string, std::string> names_;  // by path
};

}  // namespace dtunet::vessel
