#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/centerlines/centerlines.hpp"
#include "io/volume/volume.hpp"
#include "models/modality.hpp"
#include "tensor/error.hpp"
#include "train/data/packed_mask.hpp"

namespace dtunet::train {

/// What a case's label file holds: a mask of the lumen, lines with their radii, or lines alone,
/// from which the lumen is generated. A case that a teacher model labels has no such file.
enum class LabelKind { lumen, tubes, centerline, taught };

struct Case {
  std::string name;
  std::filesystem::path image;
  std::filesystem::path label;                      // the image, if the case has no label
  std::optional<std::filesystem::path> centerline;  // the label too, if that gives the lines
  std::optional<std::filesystem::path> region;
  /// The value in the label file that marks voxels outside the region.
  std::optional<int> ignored_label{};
  LabelKind kind = LabelKind::lumen;
  /// Of files of points that do not state their own.
  std::optional<io::Coordinates> coordinates{};
  /// Kept when the data set is opened, so that it is generated once.
  std::shared_ptr<const PackedMask> generated_lumen{};
  /// The values in the label file that are vessel; all if there are none.
  std::set<float> vessel_labels{};
};

struct Split {
  std::vector<Case> training;
  std::vector<Case> validation;
};

struct DataSetOptions {
  bool needs_vessels = true;  // backgrounds to paint on need none
  /// Gives a scan without a label its lumen. Without one, such a scan is a fault.
  std::function<Tensor(const io::Volume&)> teacher{};
  bool has_modality = false;  // the recipe names one, so the images need not agree
  /// A run that has begun has settled what the data leaves open, and only gets warnings of it.
  bool resumes = false;
};

/// A folder in nnU-Net's layout.
struct DataSet {
  /// Reads and checks every file. Fails with `FaultyCases` if any case is faulty.
  static DataSet open(const std::filesystem::path& folder, const DataSetOptions& options = {});

  std::vector<Case> cases;
  /// From splits_final.json, or else five folds that depend on the cases' names alone.
  std::vector<Split> folds;
  models::Modality modality = models::Modality::mr;
  /// The cases' median along right, anterior and superior.
  io::Point spacing{};
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
};

/// A case's volumes on its own grid, on the CPU.
struct CaseVolumes {
  io::Grid grid;
  Tensor image;
  // u8. The labels are empty outside the region.
  Tensor lumen;
  Tensor centerline;               // thinned from the lumen if the case has none
  Tensor region;                   // absent if the whole scan is annotated
  std::set<float> label_values{};  // in the label file, if that is a mask
  io::StatedModality modality = io::StatedModality::nothing;  // by the image's files
};

CaseVolumes read_case(const Case& files);

/// Has one line for each faulty case, besides its own summary.
class FaultyCases : public Error {
 public:
  FaultyCases(const std::string& summary, std::vector<std::string> lines)
      : Error(summary), faults(std::move(lines)) {}

  std::vector<std::string> faults;
};

}  // namespace dtunet::train
