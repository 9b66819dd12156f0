#include "train/data/tubetk.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "io/centerlines/centerlines.hpp"
#include "io/volume/volume.hpp"
#include "io/volume/volume_writer.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/tubes.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTubes = "AuxillaryData/VascularNetwork.tre";  // sic
constexpr std::string_view kName = R"("name": "TubeTK")";

using Subjects = std::map<std::string, fs::path>;

/// Archives wrap the subjects in a folder or two, and macOS adds a copy of the tree without data.
void find_subjects(const fs::path& folder, int levels, Subjects& subjects) {
  std::error_code error;
  const std::string name = fs::weakly_canonical(folder, error).filename();
  if (name == "__MACOSX") return;
  if (name.starts_with("Normal-") &&
      (fs::exists(folder / "MRA", error) || fs::exists(folder / kTubes, error))) {
    if (const auto [other, is_new] = subjects.emplace(name, folder); !is_new) {
      fail("{} and {} are the same subject; name a folder with one of them", other->second.native(),
           folder.native());
    }
    return;
  }
  if (levels == 0) return;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (std::error_code ignored; entry->is_directory(ignored))
      find_subjects(entry->path(), levels - 1, subjects);
  }
}

/// Normal-002/MRA/Normal002-MRA.mha, or else the only volume in that folder.
fs::path scan_of(const std::string& name, const fs::path& subject) {
  const std::vector<fs::path> volumes = io::list_volumes(subject / "MRA");
  const std::string usual = "Normal" + name.substr(name.find('-') + 1) + "-MRA";
  const auto found = std::ranges::find(volumes, usual, io::volume_stem);
  if (found != volumes.end()) return *found;
  if (volumes.size() > 1)
    fail("{}: holds several scans; name the right one {}.mha", (subject / "MRA").native(), usual);
  return volumes[0];
}

/// Whether the scan is brighter on the lines than some voxels to their side. Tubes that belong to
/// another scan or another frame can still lie inside this one.
bool follows_vessels(const Tensor& centerline, const Tensor& image) {
  constexpr int64_t kAside = 6;
  constexpr double kLeastContrast = 1.1;
  const std::span<uint8_t> marks = centerline.span<uint8_t>();
  const std::span<float> values = image.span<float>();
  const int64_t shift = kAside * (1 + image.size(2));
  double on = 0;
  double beside = 0;
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] == 0) continue;
    on += values[i];
    beside += values[(i + shift) % values.size()];
  }
  return on > kLeastContrast * beside;
}

void convert_subject(const std::string& name, const fs::path& subject, const fs::path& dataset,
                     std::vector<std::string>& warnings) {
  const fs::path scan_path = scan_of(name, subject);
  const fs::path tubes_path = subject / kTubes;
  const io::Volume scan = io::read_volume(scan_path);
  const io::Centerlines tubes = io::read_centerlines(tubes_path, {.scan = scan.grid});
  if (tubes.lines.empty()) fail("{}: holds no tube; download it again", tubes_path.native());
  const Tensor centerline = vessel::draw_centerlines(tubes.lines, scan.grid);
  warnings.insert(warnings.end(), scan.warnings.begin(), scan.warnings.end());
  warnings.insert(warnings.end(), tubes.warnings.begin(), tubes.warnings.end());
  if (!follows_vessels(centerline, scan.voxels)) {
    warnings.push_back(
        fmt::format("{}: the scan is no brighter on these tubes than beside them; look at "
                    "the label over its image",
                    tubes_path.native()));
  }

  io::OutputFiles outputs({scan_path, tubes_path}, io::Origin::of_file(tubes_path));
  const std::string file = name + ".nii.gz";
  io::add_volume(outputs, dataset / "labelsTr" / file, vessel::draw_tubes(tubes.lines, scan.grid),
                 scan);
  io::add_volume(outputs, dataset / "centerlinesTr" / file, centerline, scan);
  io::add_converted(outputs, scan_path, dataset / "imagesTr" / (name + "_0000.nii.gz"));
  outputs.commit();
}

std::string description(size_t cases) {
  return fmt::format(R"({{
  {},
  "channel_names": {{"0": "MRA"}},
  "labels": {{"background": 0, "vessel": 1}},
  "numTraining": {},
  "file_ending": ".nii.gz"
}}
)",
                     kName, cases);
}

}  // namespace

TubeTkOutcome convert_tubetk(const fs::path& folder, const fs::path& dataset,
                             const std::function<void(const std::string&)>& started) {
  Subjects subjects;
  find_subjects(folder, 3, subjects);
  if (subjects.empty()) {
    fail(
        "{}: holds no TubeTK subject such as Normal-002/MRA; name that data set's folder, or one "
        "file",
        folder.native());
  }
  const fs::path json = dataset / "dataset.json";
  if (fs::exists(json) &&
      io::text_of(io::MappedFile(json).bytes()).find(kName) == std::string_view::npos) {
    fail("{}: holds another data set; name a new folder", dataset.native());
  }
  io::OutputFiles outputs({}, std::optional(io::Origin()));
  outputs.check(json);

  TubeTkOutcome outcome;
  for (const auto& [name, subject] : subjects) {
    if (std::error_code ignored; !fs::exists(subject / kTubes, ignored)) {
      outcome.without_tubes.push_back(name);
      continue;
    }
    started(name);
    try {
      convert_subject(name, subject, dataset, outcome.warnings);
      outcome.converted.push_back(name);
    } catch (const Error& error) {
      outcome.failures.emplace_back(error.what());
    }
  }
  if (outcome.without_tubes.size() == subjects.size()) {
    fail("{}: none of its {} subjects has {}; download those that do", folder.native(),
         subjects.size(), kTubes);
  }
  if (!outcome.without_tubes.empty()) {
    outcome.warnings.push_back(fmt::format("{}: left out for want of {}: {}", folder.native(),
                                           kTubes, fmt::join(outcome.without_tubes, ", ")));
  }
  if (!outcome.converted.empty())
    outputs.add(json, io::bytes_of(description(outcome.converted.size())));
  outputs.commit();
  return outcome;
}

}  // namespace dtunet::train
