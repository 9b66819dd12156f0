#include "vessel/evaluation/case_files.hpp"

#include <algorithm>
#include <cmath>

#include "io/volume/mask_values.hpp"
#include "io/volume/volume.hpp"
#include "kernels/topology/components.hpp"
#include "tensor/error.hpp"
#include "vessel/evaluation/lines.hpp"
#include "vessel/geometry/lattice.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/jobs/given_masks.hpp"

namespace dtunet::vessel::evaluation {
namespace {

namespace fs = std::filesystem;

double median_mm(const Points& points, const Points& others) {
  std::vector<Neighbour> neighbours = nearest(points, others);
  const auto middle = neighbours.begin() + std::ssize(neighbours) / 2;
  std::ranges::nth_element(neighbours, middle, {}, &Neighbour::mm);
  return middle->mm;
}

/// For lines that do not say whether they are RAS or LPS.
void expect_not_mirrored(const Points& own, const Points& others, const fs::path& path) {
  constexpr double kNearMm = 0.5;
  if (own.empty() || others.empty()) return;
  Points mirrored = own;
  for (io::Point& point : mirrored) point = {-point[0], -point[1], point[2]};
  const double as_read = median_mm(own, others);
  if (as_read > kNearMm && 2 * median_mm(mirrored, others) < as_read) {
    fail(
        "{}: states no coordinate system, and fits the other side far better with RAS and LPS "
        "exchanged; name its own with --coordinates ras or lps",
        path.native());
  }
}

class CaseReader {
 public:
  CaseReader(const CaseFiles& files, const Warn& warn) : files_(files), warn_(warn) {}

  Case read_all() {
    Case one{{}, {{}, files_.predicted.kind}, {{}, files_.truth.kind}, {}, {}};
    read_masks(one);
    if (files_.region) one.region = on_grid(read(*files_.region, io::read_mask), *files_.region);
    if (files_.ignored_label && one.truth.labels.defined())
      one.truth.voxels = split_off_ignored(one.truth.labels, *files_.ignored_label, one.region);
    if (files_.territories) {
      one.territories = on_grid(read(*files_.territories, io::read_volume), *files_.territories);
      about(files_.territories->native(), [&] { io::round_labels(one.territories); });
    }

    const std::array sides{std::pair(&files_.truth, &one.truth),
                           std::pair(&files_.predicted, &one.predicted)};
    // Against a mask, a line gets about as many points as its skeleton, so that both weigh alike.
    const bool has_mask = std::ranges::any_of(sides, [](const auto& side) {
      return side.second->voxels.defined() || side.first->kind == Kind::lumen;
    });
    const double step_mm = has_mask && grid_ ? std::cbrt(grid_->voxel_mm3()) : kFineStepMm;
    for (const auto& [file, side] : sides) {
      if (!side->voxels.defined()) *side = lines_of(*file, step_mm);
    }
    for (const auto& [file, side] : sides) {
      if (!unstated_.contains(file)) continue;
      const GivenSide& other = side == &one.truth ? one.predicted : one.truth;
      expect_not_mirrored(side->sampled.centerline,
                          other.voxels.defined() && grid_ ? voxel_centres(other.voxels, *grid_)
                                                          : other.sampled.centerline,
                          file->path);
    }
    one.grid = grid_ ? *grid_ : grid_around(one.truth.sampled.centerline);
    return one;
  }

 private:
  io::Volume read(const fs::path& path, io::Volume (*reader)(const fs::path&)) {
    io::Volume volume = reader(path);
    warn_(volume.warnings);
    if (!grid_) {
      grid_ = volume.grid;
      grid_file_ = path;
    }
    return volume;
  }

  Tensor on_grid(const io::Volume& volume, const fs::path& path) const {
    return aligned(volume, path, grid_.value_or(volume.grid), grid_file_.native());
  }

  std::optional<io::Volume> labels_of(const fs::path& path) {
    if (path.empty() || io::is_centerline_name(path)) return std::nullopt;
    io::Volume volume = read(path, io::read_volume);
    about(path.native(), [&] { io::make_labels(volume.voxels); });
    return volume;
  }

  /// What the prediction has beyond a cropped truth is false, unless the truth was annotated only
  /// in its box. 3D Slicer crops to what is marked.
  void grow_to_hold(const io::Volume& predicted, io::Volume& truth) {
    const bool by_slicer = io::is_segmentation_name(files_.truth.path);
    const auto placement = Placement::of(
        predicted.grid, truth.grid, by_slicer || io::is_segmentation_name(files_.predicted.path));
    if (!placement) return;
    const Tensor vessels = io::foreground_of(predicted.voxels);
    if (!by_slicer && !files_.region &&
        kernels::count_foreground(placement->moved(vessels, truth.grid)) <
            kernels::count_foreground(vessels)) {
      fail(
          "{}: is a crop, and the prediction has vessels beyond it; say where it is annotated with "
          "--region, or pad it",
          files_.truth.path.native());
    }
    const io::Grid whole = placement->joined(truth.grid);
    if (const auto own = Placement::of(truth.grid, whole, true))
      truth = {own->moved(truth.voxels, whole), whole, {}, {}};
    grid_ = truth.grid;
  }

  void read_masks(Case& one) {
    std::optional<io::Volume> truth = labels_of(files_.truth.path);
    const std::optional<io::Volume> predicted = labels_of(files_.predicted.path);
    if (truth && predicted && !predicted->grid.matches(truth->grid))
      grow_to_hold(*predicted, *truth);
    if (truth) {
      one.truth.labels = truth->voxels;
      about(files_.truth.path.native(),
            [&] { files_.classes.expect_declared(labels_in(one.truth.labels)); });
      files_.classes.keep_vessels(one.truth.labels, files_.ignored_label);
    }
    if (predicted) {
      one.predicted.labels = on_grid(*predicted, files_.predicted.path);
      // A prediction of one label is of vessels, whatever its number.
      if (!files_.classes.vessels.empty() && labels_in(one.predicted.labels).size() > 1)
        files_.classes.keep_vessels(one.predicted.labels, std::nullopt);
    }
    if (truth && files_.predicted.path.empty())
      one.predicted.labels = Tensor::zeros(truth->grid.shape(), DType::f32);
    for (GivenSide* side : {&one.truth, &one.predicted}) {
      if (side->labels.defined()) side->voxels = io::foreground_of(side->labels);
    }
  }

  GivenSide lines_of(const CaseFiles::Side& file, double step_mm) {
    if (file.path.empty()) return {{}, Kind::centerline, sampled_evenly({}, step_mm)};
    const io::Centerlines read = io::read_centerlines(file.path, {file.coordinates, grid_});
    if (read.may_be_mirrored) unstated_.insert(&file);
    warn_(read.warnings);
    return about(file.path.native(), [&]() -> GivenSide {
      if (file.kind != Kind::lumen)
        return {{}, Kind::centerline, sampled_evenly(read.lines, step_mm)};
      if (!grid_)
        fail("its tubes need the voxels of a mask to become a lumen; score it as a centerline");
      expect_radii(read.lines, "score the file as a centerline");
      return {draw_tubes(read.lines, *grid_), Kind::lumen, sampled_evenly(read.lines, step_mm)};
    });
  }

  const CaseFiles& files_;
  const Warn& warn_;
  std::optional<io::Grid> grid_;
  fs::path grid_file_;
  std::set<const CaseFiles::Side*> unstated_;
};

}  // namespace

Case read_case(const CaseFiles& files, const Warn& warn) {
  return CaseReader(files, warn).read_all();
}

}  // namespace dtunet::vessel::evaluation
