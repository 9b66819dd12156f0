#include "train/data/case_files.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/volume/mask_values.hpp"
#include "io/volume/volume.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/vessel/augment/boxes.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "vessel/geometry/skeleton.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/jobs/given_masks.hpp"
#include "vessel/lumen/annotation.hpp"
#include "vessel/lumen/lumen.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;

void expect_contrast(const Tensor& image, const fs::path& path) {
  const std::span<float> values = image.span<float>();
  const auto first = std::ranges::find_if(values, [](float value) { return std::isfinite(value); });
  if (std::none_of(first, values.end(),
                   [&](float value) { return std::isfinite(value) && value != *first; })) {
    fail("{}: the image is constant; export it again", path.native());
  }
}

/// `dtunet train` has none of the options that a reader's message may advise.
std::string for_training(const std::string& message) {
  if (message.find("--coordinates") != std::string::npos)
    return message + R"( (for training, that option is "coordinates" in dataset.json))";
  for (const char* option : {"--spacing", "--mask-threshold", "--units", "--jumps"}) {
    if (message.find(option) != std::string::npos)
      return message + " (for training, mend the file with that option of dtunet convert)";
  }
  return message;
}

io::Volume read_labels(const fs::path& path) {
  io::Volume volume = io::read_volume(path);
  about(path.native(), [&] { io::make_labels(volume.voxels); });
  return volume;
}

/// Reads on after a faulty file, so that one run names them all.
class CaseReader {
 public:
  CaseReader(bool has_region, std::vector<std::string>& warnings)
      : has_region_(has_region), warnings_(warnings) {}

  Tensor image(const fs::path& path) {
    return read(path, io::read_volume, [&](const io::Volume& volume) {
      grid = volume.grid;
      modality = volume.modality;
      expect_contrast(volume.voxels, path);
      return volume.voxels;
    });
  }

  Tensor label(const fs::path& path, decltype(&io::read_mask) reader = io::read_mask) {
    return read(path, reader, [&](const io::Volume& volume) {
      if (!grid) return Tensor();
      Tensor voxels = vessel::aligned(volume, path, *grid, "the image");
      // 3D Slicer crops to what is marked. Another crop may be all that was looked at.
      if (volume.voxels.count() < voxels.count() && !has_region_ &&
          !io::is_segmentation_name(path)) {
        fail("{}: is a crop of its image; say in regionsTr where the scan is annotated, or pad it",
             path.native());
      }
      return voxels;
    });
  }

  std::vector<io::Polyline> lines(const fs::path& path, std::optional<io::Coordinates> system) {
    if (!grid) return {};
    try {
      io::Centerlines read = io::read_centerlines(path, {.coordinates = system, .scan = grid});
      for (const std::string& warning : read.warnings) warnings_.push_back(for_training(warning));
      may_be_mirrored |= read.may_be_mirrored;
      return std::move(read.lines);
    } catch (const Error& error) {
      faults.push_back(for_training(error.what()));
      return {};
    }
  }

  std::optional<io::Grid> grid;
  io::StatedModality modality = io::StatedModality::nothing;
  std::vector<std::string> faults;
  bool may_be_mirrored = false;

 private:
  template <class Check>
  Tensor read(const fs::path& path, decltype(&io::read_mask) reader, Check check) {
    try {
      const io::Volume volume = reader(path);
      warnings_.insert(warnings_.end(), volume.warnings.begin(), volume.warnings.end());
      return check(volume);
    } catch (const Error& error) {
      faults.push_back(for_training(error.what()));
      return {};
    }
  }

  bool has_region_;
  std::vector<std::string>& warnings_;
};

/// Turns the labels in `volumes.lumen` into its mask.
void choose_vessels(const Case& files, CaseVolumes& volumes) {
  const Tensor labels = volumes.lumen;
  volumes.label_values = vessel::labels_in(labels);
  vessel::LabelClasses{{}, files.vessel_labels}.keep_vessels(labels, files.ignored_label);
  volumes.lumen = files.ignored_label
                      ? vessel::split_off_ignored(labels, *files.ignored_label, volumes.region)
                      : io::foreground_of(labels);
  about(files.label.native(), [&] { vessel::expect_background(volumes.lumen); });
}

void keep_to_region(const Case& files, CaseVolumes& volumes) {
  if (kernels::count_foreground(volumes.region) == 0) {
    fail("{}: no voxel is annotated, so the region is empty; mark one, or remove the case",
         files.region.value_or(files.label).native());
  }
  volumes.lumen = kernels::logical_and(volumes.lumen, volumes.region);
  if (files.centerline)
    volumes.centerline = kernels::logical_and(volumes.centerline, volumes.region);
}

Tensor tubes_of(const std::vector<io::Polyline>& lines, const Case& files, const io::Grid& grid) {
  about(files.label.native(), [&] {
    vessel::expect_radii(lines, "move it to centerlinesTr, and the lumen is generated");
  });
  return vessel::draw_tubes(lines, grid);
}

/// `lines` are those of a file of points. Within a region only the part in it may count.
Tensor generated_lumen(const Case& files, const CaseVolumes& volumes,
                       std::vector<io::Polyline> lines, bool may_be_mirrored,
                       std::vector<std::string>& warnings) {
  if (files.generated_lumen) return files.generated_lumen->unpacked();
  const bool in_part = volumes.region.defined();
  if (lines.empty() || in_part) lines = vessel::lines_of_mask(volumes.centerline, volumes.grid);
  const vessel::GeneratedLumen lumen = vessel::generate_lumen(volumes.image, volumes.grid, lines);
  if (const auto doubt = lumen.doubt()) {
    if (may_be_mirrored)
      fail(R"({}: {}, which "coordinates" in dataset.json names)", files.label.native(), *doubt);
    warnings.push_back(fmt::format("{}: {}", files.label.native(), *doubt));
  }
  return in_part ? kernels::logical_and(lumen.mask, volumes.region) : lumen.mask;
}

}  // namespace

CaseVolumes read_case_files(const Case& files, std::vector<std::string>& warnings) {
  CaseReader reader(files.region.has_value(), warnings);
  CaseVolumes volumes;
  volumes.image = reader.image(files.image);
  std::vector<io::Polyline> label_lines;
  std::vector<io::Polyline> other_lines;
  const bool label_is_mask =
      files.kind != LabelKind::taught && !io::is_centerline_name(files.label);
  if (files.kind == LabelKind::taught) {
    volumes.lumen = files.generated_lumen->unpacked();
  } else if (label_is_mask) {
    volumes.lumen = reader.label(files.label, read_labels);
  } else {
    label_lines = reader.lines(files.label, files.coordinates);
  }
  const bool label_gives_lines = files.centerline == files.label;
  if (files.centerline && !label_gives_lines) {
    if (io::is_centerline_name(*files.centerline)) {
      other_lines = reader.lines(*files.centerline, files.coordinates);
    } else {
      volumes.centerline = reader.label(*files.centerline);
    }
  }
  if (files.region) volumes.region = reader.label(*files.region);
  if (!reader.grid || !reader.faults.empty()) fail("{}", fmt::join(reader.faults, ". "));
  volumes.grid = *reader.grid;
  volumes.modality = reader.modality;

  if (label_is_mask) choose_vessels(files, volumes);
  if (label_is_mask && label_gives_lines) volumes.centerline = volumes.lumen;
  if (files.centerline && !volumes.centerline.defined()) {
    volumes.centerline =
        vessel::draw_centerlines(label_gives_lines ? label_lines : other_lines, volumes.grid);
  }
  if (files.kind == LabelKind::tubes) volumes.lumen = tubes_of(label_lines, files, volumes.grid);
  if (files.kind == LabelKind::centerline) volumes.lumen = volumes.centerline;
  if (volumes.region.defined()) keep_to_region(files, volumes);
  if (files.kind != LabelKind::centerline) return volumes;

  volumes.lumen =
      generated_lumen(files, volumes, std::move(label_lines), reader.may_be_mirrored, warnings);
  return volumes;
}

Tensor rounded_off(const Tensor& lumen, const Tensor& region) {
  constexpr int kLargestRadius = 8;
  constexpr int kReach = kLargestRadius + 1;
  if (!region.defined() || kernels::count_foreground(lumen) == 0) return lumen;
  const kernels::Extent whole = kernels::Extent::of(lumen);
  const kernels::Box box =
      kernels::widened(kernels::bounding_box(lumen), {kReach, kReach, kReach}, whole);
  const Tensor known = kernels::crop(lumen, box);
  const Tensor background = kernels::logical_and_not(kernels::crop(region, box), known);
  Tensor rounded = known;
  for (int step = 1; step <= kLargestRadius; ++step) {
    const auto radius = static_cast<float>(step);
    const Tensor too_near = kernels::dilate(background, radius);
    // Thinning stops short of the last ball's centre, so the balls roll one voxel further.
    const Tensor centres = kernels::logical_and_not(
        kernels::dilate(kernels::logical_and_not(known, too_near), 1), too_near);
    rounded = kernels::logical_or(rounded, kernels::dilate(centres, radius));
  }
  return kernels::uncrop(rounded, box, whole);
}

CaseVolumes read_case(const Case& files) {
  std::vector<std::string> shown_when_opened;
  CaseVolumes volumes = read_case_files(files, shown_when_opened);
  if (volumes.centerline.defined()) return volumes;
  const Tensor skeleton = vessel::skeleton(rounded_off(volumes.lumen, volumes.region), volumes.grid,
                                           vessel::Thinning::parallel);
  volumes.centerline = kernels::logical_and(skeleton, volumes.lumen);
  return volumes;
}

}  // namespace dtunet::train
