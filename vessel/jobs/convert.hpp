#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/centerlines/centerlines.hpp"

namespace dtunet::vessel {

/// Each file is a volume or centerlines, as its name says.
struct ConvertRequest {
  std::filesystem::path input;
  std::filesystem::path output;
  /// The scan that centerlines belong to, and the grid of their mask.
  std::optional<std::filesystem::path> like;
  std::optional<io::Coordinates> coordinates;
  /// Draws lines one voxel thin even if they have radii.
  bool centerline = false;

  /// What is wrong with this set of options; empty if nothing is.
  std::string misuse() const;
};

struct Converted {
  std::string holds;  // "volume", "mask", "centerlines", "tube mask" or "centerline mask"
  std::vector<std::string> warnings;
};

Converted convert(const ConvertRequest& request);

}  // namespace dtunet::vessel
