#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "vessel/atlas/intensity_volume.hpp"
#include "vessel/atlas/territory_map.hpp"

namespace dtunet::vessel {

/// A CT template of the head with its brain mask and, optionally, arterial territories; on the CPU.
class Atlas {
 public:
  /// From the files that docs/atlas.md describes.
  static Atlas load(const std::filesystem::path& folder);

  /// The files that were read, which no output may replace.
  std::vector<std::filesystem::path> files() const { return files_; }
  /// About their headers.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// The template on a lattice of cubes around the brain, along the world's axes.
  const IntensityVolume& head() const { return head_; }
  /// The u8 mask of the lattice within `mm` of the brain.
  Tensor around_brain(double mm) const;
  /// The middle of the box around the brain.
  io::Point centre() const;

  /// f32, 0 or 1, as finely as it was stored.
  const Tensor& brain() const { return brain_; }
  const io::Grid& brain_grid() const { return brain_grid_; }

  const std::optional<TerritoryMap>& territories() const { return territories_; }

 private:
  std::vector<std::filesystem::path> files_;
  std::vector<std::string> warnings_;
  IntensityVolume head_;
  Tensor brain_;
  io::Grid brain_grid_;
  std::optional<TerritoryMap> territories_;
};

}  // namespace dtunet::vessel
