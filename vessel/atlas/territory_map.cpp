#include "vessel/atlas/territory_map.hpp"

#include "io/volume/mask_values.hpp"
#include "io/volume/volume.hpp"
#include "kernels/vessel/registration/spread_labels.hpp"
#include "kernels/volume/crop.hpp"
#include "tensor/error.hpp"
#include "vessel/atlas/intensity_volume.hpp"
#include "vessel/evaluation/territories.hpp"
#include "vessel/geometry/sides.hpp"

namespace dtunet::vessel {
namespace {

constexpr float kReachMm = 10;
constexpr int kLabels = 256;

std::vector<std::string> arterial_names(const std::filesystem::path& table) {
  std::vector<std::string> names(kLabels);
  for (const auto& [name, labels] : evaluation::read_listed_territories(table)) {
    const bool ventricle =
        name.find("ventricle") != name.npos || name.find("Ventricle") != name.npos;
    for (const float label : labels) {
      if (label < 0 || label >= kLabels)
        fail("{}: has the label {}; number the territories from 1 to 255", table.native(), label);
      if (label > 0 && !ventricle) names[static_cast<size_t>(label)] = name;
    }
  }
  return names;
}

/// The labels that have a name, as u8.
Tensor named_labels(const Tensor& stored, const std::vector<std::string>& names) {
  Tensor labels = Tensor::empty(stored.shape(), DType::u8);
  std::ranges::transform(stored.span<float>(), labels.data<uint8_t>(), [&](float value) -> uint8_t {
    if (!(value > 0 && value < kLabels)) return 0;
    const auto label = static_cast<uint8_t>(value);
    return names[label].empty() ? 0 : label;
  });
  return labels;
}

/// A mirrored atlas would register just as well, and swap the hemispheres of every result.
void expect_sides(const Tensor& labels, const io::Grid& grid,
                  const std::vector<std::string>& names) {
  struct Sum {
    double count = 0, x = 0;
  };
  std::array<Sum, kLabels> by_label{};
  const std::array<double, 4>& to_x = grid.to_world.rows[0];
  const uint8_t* label = labels.data<uint8_t>();
  for (int64_t k = 0; k < grid.size[2]; ++k) {
    for (int64_t j = 0; j < grid.size[1]; ++j) {
      for (int64_t i = 0; i < grid.size[0]; ++i, ++label) {
        if (*label == 0) continue;
        by_label[*label].count += 1;
        by_label[*label].x += to_x[0] * i + to_x[1] * j + to_x[2] * k;
      }
    }
  }
  const auto total = [&](std::string_view side) {
    Sum sum;
    for (int i = 1; i < kLabels; ++i) {
      if (side.empty() || split_off_side(names[i]).side == side)
        sum = {sum.count + by_label[i].count, sum.x + by_label[i].x};
    }
    return sum;
  };
  if (total("").count == 0) fail("holds no label of an artery in its table; correct either");
  const Sum left = total("left");
  const Sum right = total("right");
  if (left.x * right.count > right.x * left.count)
    fail("its left territories lie on the right; correct its header or its table");
}

}  // namespace

TerritoryMap::TerritoryMap(const std::filesystem::path& volume,
                           const std::filesystem::path& table_of_names)
    : names(arterial_names(table_of_names)), table(table_of_names) {
  const io::Volume stored = io::read_volume(volume);
  warnings = stored.warnings;
  const Tensor named = about(volume.native(), [&] {
    io::round_labels(stored.voxels);
    Tensor found = named_labels(stored.voxels, names);
    expect_sides(found, stored.grid, names);
    if (std::ranges::min(stored.grid.spacing()) < 0.1)
      fail("its voxels are under 0.1 mm; check the spacing in its header");
    return found;
  });

  // Such volumes are often cropped to the brain.
  kernels::Coordinates spacing{};
  std::array<int64_t, 3> first{};
  for (int axis = 0; axis < 3; ++axis) {
    spacing[axis] = static_cast<float>(stored.grid.spacing()[axis]);
    first[axis] = -static_cast<int64_t>(kReachMm / spacing[axis]);
    grid.size[axis] = stored.grid.size[axis] - 2 * first[axis];
  }
  grid.to_world =
      stored.grid.to_world * translation({double(first[0]), double(first[1]), double(first[2])});
  labels = kernels::spread_labels(
      kernels::crop(named, {first[2], first[1], first[0], extent_of(grid)}), spacing, kReachMm);
}

}  // namespace dtunet::vessel
