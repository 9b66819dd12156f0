#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "models/architecture.hpp"
#include "models/modality.hpp"

namespace dtunet::models {

/// Which intensities the network sees as 0 and 1. A Z-score takes them from the scan's mean and
/// standard deviation, and has no `low` and `high`.
struct IntensityScaling {
  enum class Kind {
    fixed,
    percentiles,
    z_score,
    blood,   // in units where a CT's brain is 0 and its arteries are 1
    tissue,  // in units where no signal is 0 and an MRA's brain is 1
  };
  Kind kind;
  double low = 0;
  double high = 0;

  /// Whether something in the head gives the units, and not the field of view.
  bool is_relative() const { return kind == Kind::blood || kind == Kind::tissue; }
  bool operator==(const IntensityScaling&) const = default;
};

/// The second paper's patch, along right, anterior and superior.
constexpr std::array<int64_t, 3> kCascadeWindow{192, 192, 64};

/// Everything besides the weights that decides a result. docs/models.md describes each field.
struct Settings {
  /// What a new or imported model of that modality starts with.
  static Settings defaults(Modality modality);
  /// Those of the built-in models, which painted vessels have taught to tell blood from bone and
  /// fat.
  static Settings for_painted_vessels(Modality modality);

  /// Fails, naming the field, for one that is missing or out of range.
  static Settings from_json(const std::string& text);
  std::string to_json() const;

  bool operator==(const Settings&) const = default;

  std::string description;
  Architecture architecture{};
  Target target = Target::lumen;

  Modality modality = Modality::ct;
  IntensityScaling intensity{};
  std::optional<std::array<double, 3>> spacing_mm;  // as `window`; nothing never resamples
  double spacing_tolerance = 0;  // an axis within this factor of it stays as it is
  bool clamps_spacing = false;   // other axes go to the nearer end of that range, not its middle
  bool brain_mask = false;
  bool follows_vessels = false;    // out of that mask, which is then only where they must start
  bool zero_outside_mask = false;  // else the network sees everything, and the mask cuts its result

  std::array<int64_t, 3> window{};  // along right, anterior, superior
  double overlap = 0;               // 0 is plain tiling

  double smoothing_voxels = 0;  // the sigma of a Gaussian over the first output, on its own grid
  double threshold = 0;
  double seed_threshold = 0;    // a component must have a voxel above this
  double bridge_threshold = 0;  // ridges above this join what they run between; 0 for none
  int64_t least_component_voxels = 0;
  bool fill_cavities = false;
};

}  // namespace dtunet::models
