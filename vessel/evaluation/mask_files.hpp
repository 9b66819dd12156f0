#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "vessel/evaluation/vessels.hpp"

namespace dtunet::vessel::evaluation {

/// The masks or centerline files of a folder by the names of their cases, or one file that serves
/// every case.
class MaskFiles {
 public:
  /// A folder that holds files NAME_lumen, as `extract` writes them, consists of those alone. So
  /// does one of NAME_centerline files, where they are asked for or no lumen, NAME_lumen or NAME,
  /// is beside them. Without a `kind`, only volumes are looked for.
  explicit MaskFiles(const std::filesystem::path& path, std::optional<Kind> kind = {});

  /// A name may have gained or lost the _0000 of nnU-Net's images.
  std::optional<std::filesystem::path> find(const std::string& name) const;

  const std::map<std::string, std::filesystem::path>& all() const { return files_; }
  bool is_folder() const { return is_folder_; }
  /// As it was told, or as the names tell.
  Kind kind() const { return kind_; }

 private:
  bool is_folder_;
  Kind kind_;
  std::map<std::string, std::filesystem::path> files_;
};

}  // namespace dtunet::vessel::evaluation
