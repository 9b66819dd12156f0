#include "vessel/evaluation/case_files.hpp"

#include <algorithm>
#include <cmath>

#include "io/volume.hpp"
#include "tensor/error.hpp"
#include "vessel/evaluation/lines.hpp"
#include "vessel/given_masks.hpp"
#include "vessel/tubes.hpp"

namespace dtunet::vessel::evaluation {
namespace {

namespace fs = std::filesystem;

class CaseReader {
 public:
  CaseReader(const CaseFiles& files, const Warn& warn) : files_(files), warn_(warn) {}

  Case read_all() {
    Case one{{}, {{}, files_.predicted.kind}, {{}, files_.truth.kind}, {}, {}};
    const std::array sides{std::pair(&files_.truth, &one.truth),
                           std::pair(&files_.predicted, &one.predicted)};
    for (const auto& [file, side] : sides) {
      if (io::is_centerline_name(file->path)) continue;
      const bool keeps_labels = side == &one.truth && files_.ignored_label;
      side->voxels = voxels_of(file->path, keeps_labels ? io::read_volume : io::read_mask);
    }
    if (files_.region) one.region = voxels_of(*files_.region, io::read_mask);
    if (files_.ignored_label && one.truth.voxels.defined())
      one.truth.voxels = split_off_ignored(one.truth.voxels, *files_.ignored_label, one.region);
    if (files_.territories) one.territories = voxels_of(*files_.territories, io::read_volume);

    // Against a mask, a line gets about as many points as its skeleton, so that both weigh alike.
    const bool has_mask = std::ranges::any_of(sides, [](const auto& side) {
      return side.second->voxels.defined() || side.first->kind == Kind::lumen;
    });
    const double step_mm = has_mask && grid_ ? std::cbrt(grid_->voxel_mm3()) : kFineStepMm;
    for (const auto& [file, side] : sides) {
      if (!side->voxels.defined()) *side = lines_of(*file, step_mm);
    }
    one.grid = grid_ ? *grid_ : grid_around(one.truth.sampled.centerline);
    return one;
  }

 private:
  Tensor voxels_of(const fs::path& path, io::Volume (*read)(const fs::path&)) {
    const io::Volume volume = read(path);
    warn_(volume.warnings);
    if (!grid_) {
      grid_ = volume.grid;
      grid_file_ = path;
      return volume.voxels;
    }
    return aligned(volume, path, *grid_, grid_file_.native());
  }

  GivenSide lines_of(const CaseFiles::Side& file, double step_mm) {
    const io::Centerlines read = io::read_centerlines(file.path, {file.coordinates, grid_});
    warn_(read.warnings);
    return about(file.path.native(), [&]() -> GivenSide {
      if (file.kind != Kind::lumen)
        return {{}, Kind::centerline, sampled_evenly(read.lines, step_mm)};
      if (!grid_)
        fail("its tubes need the voxels of a mask to become a lumen; score it as a centerline");
      if (std::ranges::any_of(read.lines, [](const auto& line) { return line.radii_mm.empty(); }))
        fail("a line without radii makes no lumen; score the file as a centerline");
      return {draw_tubes(read.lines, *grid_), Kind::lumen};
    });
  }

  const CaseFiles& files_;
  const Warn& warn_;
  std::optional<io::Grid> grid_;
  fs::path grid_file_;
};

}  // namespace

Case read_case(const CaseFiles& files, const Warn& warn) {
  return CaseReader(files, warn).read_all();
}

}  // namespace dtunet::vessel::evaluation
