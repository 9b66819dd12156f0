#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string_view>

#include "io/volume/volume.hpp"

// What every command checks and does to the volumes that a user brings beside a scan.
namespace dtunet::vessel {

/// The voxels of the volume from `path` in the axis order of `grid`, which is that of `owner`.
/// Fails unless both are the same voxels, or one is a crop of the other; what it lacks is zero.
Tensor aligned(const io::Volume& volume, const std::filesystem::path& path, const io::Grid& grid,
               std::string_view owner);

/// Whether over a quarter of a u8 mask is set, as when a scan was read for one. Vessels fill that
/// much only of a tiny crop.
bool looks_like_scan(const Tensor& mask);
/// The warning for such a mask, where the work makes sense for any shape.
constexpr const char* kMayBeScan =
    "over a quarter of it is not zero; check that it is a mask, and for a scan run extract";

/// Fails for a u8 mask of vessels that has no background around them: it is inverted, or a scan.
void expect_background(const Tensor& mask);

/// Reads a mask that should hold vessels, with the two checks above.
io::Volume read_vessel_mask(const std::filesystem::path& path);

/// Whether a u8 mask has on average under two voxels for each of its skeleton's. An empty one has
/// not.
bool is_only_lines(const Tensor& mask, int64_t skeleton_voxels);

/// The values of f32 labels, but for 0.
std::set<float> labels_in(const Tensor& labels);

/// What a data set says of its labels' values. An empty set says nothing.
struct LabelClasses {
  std::set<float> declared;
  std::set<float> vessels;

  void expect_declared(const std::set<float>& found) const;
  /// Sets the classes that are no vessel to 0, but for the one that is ignored.
  void keep_vessels(const Tensor& labels, std::optional<int> ignored) const;
};

/// The u8 mask of the vessels in an f32 label. If it has `ignored` voxels, they leave `region`,
/// which may be undefined for the whole volume.
Tensor split_off_ignored(const Tensor& label, int ignored, Tensor& region);

}  // namespace dtunet::vessel
