#include "vessel/scan_list.hpp"

#include <map>

#include "io/volume_names.hpp"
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

std::vector<fs::path> scans_in(const fs::path& input, io::PassedOver& passed_over) {
  std::error_code unreadable;  // left for the reader to explain
  if (!fs::is_directory(input, unreadable)) return {input};
  std::vector<fs::path> paths = io::list_volumes(input, passed_over);
  std::erase_if(paths, is_earlier_result);
  if (paths.empty()) fail("{}: holds only earlier results, no scans", input.string());
  std::erase_if(paths, io::is_segmentation_name);
  if (paths.empty()) fail("{}: holds segmentations, but no scans", input.string());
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
    ListedScan scan{path, io::volume_stem(path), {}};
    for (const fs::path& twin : passed_over[path]) {
      scan.warnings.push_back(fmt::format("{}: {} has the same name and is passed over",
                                          path.string(), twin.filename().string()));
    }
    const fs::path header = io::nifti_files(path).header;
    if (const auto [owner, is_new] = owners.emplace(scan.name, header); !is_new) {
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
