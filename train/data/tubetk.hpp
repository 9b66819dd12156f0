#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// Bullitt's MR angiograms of healthy volunteers, as the TubeTK project distributes them.
namespace dtunet::train {

struct TubeTkOutcome {
  // Subjects, by the names of their folders.
  std::vector<std::string> converted;
  std::vector<std::string> without_tubes;
  /// One line for each subject that has tubes and could not be converted.
  std::vector<std::string> failures;
  std::vector<std::string> warnings;
};

/// Writes the subjects in `folder`, or a few folders down, as a data set in nnU-Net's layout.
/// `started` is told each subject's name.
TubeTkOutcome convert_tubetk(const std::filesystem::path& folder,
                             const std::filesystem::path& dataset,
                             const std::function<void(const std::string&)>& started);

}  // namespace dtunet::train
