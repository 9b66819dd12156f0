#include "vessel/jobs/scan_list.hpp"

#include <algorithm>
#include <map>

#include "io/dicom/dicom.hpp"
#include "io/volume/volume_names.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

namespace fs = std::filesystem;

bool is_earlier_result(const fs::path& path) {
  const std::string stem = io::volume_stem(path);
  const ResultPaths results(path.parent_path(), stem.substr(0, stem.rfind('_')));
  std::error_code unreadable;
  return (path == results.lumen || path == results.centerline) &&
         fs::exists(results.summary, unreadable);
}

bool is_folder(const fs::path& path) {
  std::error_code unreadable;  // left for the reader to explain
  return fs::is_directory(path, unreadable);
}

std::vector<fs::path> scans_in(const fs::path& input, io::PassedOver& passed_over) {
  if (!is_folder(input)) return {input};
  std::error_code unreadable;
  const std::vector<fs::path> entries = io::entries_of(input, unreadable);
  const bool has_slices = std::ranges::any_of(
      entries, [](const fs::path& path) { return !is_folder(path) && io::is_dicom(path); });
  const auto is_scan = [](const fs::path& path) {
    return io::is_volume_name(path) && !is_earlier_result(path) &&
           !io::is_segmentation_name(path) && !io::is_dicom(path);
  };
  const bool has_volumes = std::ranges::any_of(entries, is_scan);
  if (has_slices && !has_volumes) return {input};

  std::vector<fs::path> paths = io::list_volumes(input, passed_over);
  std::erase_if(paths, is_earlier_result);
  if (paths.empty()) fail("{}: holds only earlier results, no scans", input.string());
  std::erase_if(paths, io::is_segmentation_name);
  if (paths.empty()) fail("{}: holds segmentations, but no scans", input.string());
  // Subfolders of DICOM are the series of one study, of which the user chooses, or a cohort.
  if (!has_volumes && paths.size() > 1 && io::is_one_study(paths)) return {input};
  return paths;
}

}  // namespace

ResultPaths::ResultPaths(const fs::path& folder, const std::string& name)
    : lumen(folder / (name + "_lumen.nii.gz")),
      centerline(folder / (name + "_centerline.nii.gz")),
      summary(folder / (name + "_summary.json")) {}

std::vector<ListedScan> list_scans(const std::vector<fs::path>& inputs) {
  std::vector<ListedScan> scans;
  std::map<std::string, fs::path> owners;
  io::PassedOver passed_over;
  const auto add = [&](const fs::path& path) {
    const bool is_dicom = io::is_dicom(path);
    ListedScan scan{path, is_dicom ? "" : io::volume_stem(path), {}};
    for (const fs::path& twin : passed_over[path]) {
      scan.warnings.push_back(fmt::format("{}: {} has the same name and is passed over",
                                          path.string(), twin.filename().string()));
    }
    const fs::path header = is_dicom ? fs::canonical(path) : io::nifti_files(path).header;
    const std::string key = is_dicom ? header.native() : scan.name;
    if (const auto [owner, is_new] = owners.emplace(key, header); !is_new) {
      std::error_code missing;
      if (fs::equivalent(owner->second, header, missing)) return;
      scan.obstacle = fmt::format(
          "{}: its results would overwrite those of {}; rename one, or give it "
          "another output folder",
          path.string(), owner->second.string());
    }
    scans.push_back(scan);
  };
  const auto attempt = [&](const fs::path& path, const auto& work) {
    try {
      work(path);
    } catch (const Error& error) {
      scans.push_back({path, path.string(), error.what()});
    }
  };
  const auto add_all = [&](const fs::path& input) {
    for (const fs::path& path : scans_in(input, passed_over)) attempt(path, add);
  };
  for (const fs::path& input : inputs) attempt(input, add_all);
  return scans;
}

}  // namespace dtunet::vessel
