#include "vessel/atlas/atlas.hpp"

#include "io/overrides.hpp"
#include "io/volume/volume.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/vessel/registration/intensity.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/points.hpp"
#include "vessel/preprocess/brain_mask_cranium.hpp"

namespace dtunet::vessel {
namespace {

namespace fs = std::filesystem;

constexpr double kLatticeMm = 4;
/// Room for skull, scalp and some air.
constexpr double kMarginMm = 24;

std::optional<fs::path> find_volume(const fs::path& folder, const std::string& name) {
  for (const fs::path& path : io::list_volumes(folder)) {
    if (io::volume_stem(path) == name) return path;
  }
  return std::nullopt;
}

fs::path required_volume(const fs::path& folder, const std::string& name) {
  if (const auto path = find_volume(folder, name)) return *path;
  fail("{}: has no {}.nii.gz; an atlas is a folder as docs/atlas.md describes", folder.native(),
       name);
}

io::Grid lattice_around(const io::Volume& brain) {
  const Points walls = wall_points(brain.voxels, brain.grid);
  if (walls.empty()) fail("is the same everywhere; it must be 1 in the brain and 0 around it");
  io::Grid lattice{{}, io::Affine::scaling({kLatticeMm, kLatticeMm, kLatticeMm})};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(walls, {}, [=](const io::Point& point) { return point[axis]; });
    const double length = high[axis] - low[axis];
    if (!(length > 40 && length < 300))
      fail("the brain is {:.3g} mm across; check the mask and the spacing in its header", length);
    const double steps = std::ceil((length + 2 * kMarginMm) / kLatticeMm);
    lattice.size[axis] = static_cast<int64_t>(steps) + 1;
    lattice.to_world.rows[axis][3] = (low[axis] + high[axis] - steps * kLatticeMm) / 2;
  }
  return lattice;
}

}  // namespace

Atlas Atlas::load(const fs::path& folder) {
  using namespace kernels;
  const io::WithoutOverrides as_stored;
  Atlas atlas;
  const fs::path head_file = required_volume(folder, "template");
  const fs::path brain_file = required_volume(folder, "brain");
  atlas.files_ = {head_file, brain_file};

  const io::Volume brain = io::read_mask(brain_file);
  const io::Grid lattice = about(brain_file.native(), [&] { return lattice_around(brain); });
  atlas.brain_ = resample(brain.voxels, extent_of(brain.grid));
  atlas.brain_grid_ = brain.grid;

  const io::Volume head = io::read_volume(head_file);
  atlas.warnings_ = brain.warnings;
  std::ranges::copy(head.warnings, std::back_inserter(atlas.warnings_));
  atlas.head_ = IntensityVolume::of(head.voxels, head.grid, 2).smoothed(kLatticeMm / 2).on(lattice);
  const Tensor inside = atlas.around_brain(0);
  const Tensor soft = in_range(atlas.head_.intensities, tone_of(kLeastBrain), tone_of(kMostBrain));
  if (4 * count_foreground(logical_and(inside, soft)) < 3 * count_foreground(inside)) {
    fail("{}: is not soft tissue inside {}; convert it to Hounsfield units, in the mask's space",
         head_file.native(), brain_file.filename().native());
  }

  if (const auto labels = find_volume(folder, "territories")) {
    const fs::path table = folder / "territories.tsv";
    std::ranges::copy(atlas.territories_.emplace(*labels, table).warnings,
                      std::back_inserter(atlas.warnings_));
    atlas.files_.insert(atlas.files_.end(), {*labels, table});
  }
  return atlas;
}

Tensor Atlas::around_brain(double mm) const {
  const Tensor inside =
      kernels::threshold(IntensityVolume{brain_, brain_grid_}.on(head_.grid).intensities, 0.5F);
  return kernels::dilate(inside, static_cast<float>(mm / kLatticeMm));
}

io::Point Atlas::centre() const {
  io::Point middle{};
  for (int axis = 0; axis < 3; ++axis)
    middle[axis] = static_cast<double>(head_.grid.size[axis] - 1) / 2;
  return head_.grid.to_world(middle);
}

}  // namespace dtunet::vessel
