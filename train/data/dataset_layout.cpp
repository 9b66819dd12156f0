#include "train/data/dataset_layout.hpp"

#include <algorithm>
#include <set>

#include <strings.h>

#include "io/volume/volume_names.hpp"
#include "kernels/device/random.hpp"
#include "train/data/dataset_json.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;

using FilesByCase = std::map<std::string, fs::path>;

void add_file(const std::string& name, const fs::path& path, FilesByCase& files, Faults& faults) {
  if (const auto [other, is_new] = files.emplace(name, path); !is_new) {
    faults[name].push_back(fmt::format("{} and {} both exist; remove one", other->second.native(),
                                       path.filename().native()));
  }
}

FilesByCase find_images(const fs::path& folder, Faults& faults) {
  constexpr std::string_view kFirstChannel = "_0000";
  FilesByCase images;
  for (const fs::path& path : io::list_volumes(folder)) {
    const std::string stem = io::volume_stem(path);
    const size_t end = stem.find_last_not_of("0123456789");
    if (end == std::string::npos || stem[end] != '_' || stem.size() - end != kFirstChannel.size()) {
      faults[stem].push_back(fmt::format("{}: the name lacks its channel; rename it to {}{}",
                                         path.native(), stem, kFirstChannel));
    } else if (!stem.ends_with(kFirstChannel)) {
      faults[stem.substr(0, end)].push_back(fmt::format(
          "{}: is a further channel, and dtunet takes one; keep the angiogram alone, as {}",
          path.native(), kFirstChannel));
    } else {
      add_file(stem.substr(0, end), path, images, faults);
    }
  }
  return images;
}

/// A folder of labels may be missing or empty.
bool holds_files(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder, error) && !fs::is_empty(folder, error);
}

FilesByCase find_masks(const fs::path& folder, const FilesByCase& images, Faults& faults) {
  FilesByCase labels;
  if (!holds_files(folder)) return {};
  for (const fs::path& path : io::list_volumes(folder)) {
    const std::string name = io::volume_stem(path);
    add_file(name, path, labels, faults);
    if (!images.contains(name)) {
      faults[name].push_back(fmt::format(
          "{}: has no image; add imagesTr/{}_0000.nii.gz, or remove it", path.native(), name));
    }
  }
  return labels;
}

/// Masks, and files of points for the cases that have no mask. Such files may also be notes or
/// meshes, so those that name no such case are passed over.
FilesByCase find_labels(const fs::path& folder, const FilesByCase& images, Faults& faults) {
  std::set<fs::path> point_files;
  bool has_volume = false;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    const fs::path& path = entry->path();
    has_volume = has_volume || io::is_volume_name(path);
    if (io::is_centerline_name(path) && images.contains(io::centerline_stem(path)))
      point_files.insert(path);
  }
  const FilesByCase masks =
      has_volume || point_files.empty() ? find_masks(folder, images, faults) : FilesByCase();
  FilesByCase labels = masks;
  for (const fs::path& path : point_files) {
    if (const std::string name = io::centerline_stem(path); !masks.contains(name))
      add_file(name, path, labels, faults);
  }
  return labels;
}

/// Other formats have radii too, but often a placeholder.
LabelKind kind_of(const fs::path& label) {
  if (!io::is_centerline_name(label)) return LabelKind::lumen;
  const bool is_tre = strcasecmp(label.extension().c_str(), ".tre") == 0;
  return is_tre ? LabelKind::tubes : LabelKind::centerline;
}

std::optional<fs::path> file_of(const std::string& name, const FilesByCase& files) {
  return files.contains(name) ? std::optional(files.at(name)) : std::nullopt;
}

}  // namespace

std::vector<Case> find_cases(const fs::path& folder, bool has_teacher, Faults& faults) {
  if (std::error_code error; !fs::is_directory(folder / "imagesTr", error)) {
    fail(
        "{}: has no folder imagesTr; name a data set with imagesTr/NAME_0000.nii.gz and "
        "labelsTr/NAME.nii.gz, which dtunet convert makes of the TubeTK download",
        folder.native());
  }
  const FilesByCase images = find_images(folder / "imagesTr", faults);
  const FilesByCase labels = find_labels(folder / "labelsTr", images, faults);
  const FilesByCase centerlines = find_labels(folder / "centerlinesTr", images, faults);
  const FilesByCase regions = find_masks(folder / "regionsTr", images, faults);
  std::vector<Case> cases;
  for (const auto& [name, image] : images) {
    const auto label = file_of(name, labels);
    const auto centerline = file_of(name, centerlines);
    if (!label && !centerline && has_teacher) {
      cases.push_back({name, image, image, {}, file_of(name, regions), {}, LabelKind::taught});
      continue;
    }
    if (!label && !centerline) {
      faults[name].push_back(
          fmt::format("{}: has no label; add labelsTr/{}.nii.gz or its lines in centerlinesTr, set "
                      "a teacher, or remove it",
                      image.native(), name));
      continue;
    }
    Case one{name, image, label ? *label : *centerline, centerline, file_of(name, regions)};
    one.kind = label ? kind_of(*label) : LabelKind::centerline;
    if (one.kind == LabelKind::centerline && label && centerline) {
      faults[name].push_back(fmt::format("{} and {} both hold its lines; remove one",
                                         label->native(), centerline->native()));
    }
    if (one.kind != LabelKind::lumen && !centerline) one.centerline = label;
    cases.push_back(one);
  }
  return cases;
}

std::vector<Split> listed_folds(const fs::path& path, const std::vector<Case>& cases,
                                Faults& faults) {
  std::vector<Split> folds;
  for (const NamedSplit& named : read_splits(path)) {
    const auto complain = [&](const std::string& subject, std::string_view side,
                              std::string_view cause) {
      faults[subject].push_back(
          fmt::format("{}: /{}/{} {}", path.native(), folds.size(), side, cause));
    };
    std::set<std::string> seen;
    const auto cases_of = [&](const std::vector<std::string>& names, std::string_view side) {
      std::vector<Case> found;
      for (const std::string& name : names) {
        const auto match = std::ranges::find(cases, name, &Case::name);
        if (!seen.insert(name).second) {
          complain(name, side, "names it again; a fold may have a case once, on one side");
        } else if (match != cases.end()) {
          found.push_back(*match);
        } else if (!faults.contains(name)) {
          complain(name, side, "names it, and there is no such case; add it, or correct the name");
        }
      }
      return found;
    };
    if (named.training.empty()) complain(path.filename(), "train", "is empty; name a case");
    folds.push_back({cases_of(named.training, "train"), cases_of(named.validation, "val")});
  }
  return folds;
}

std::vector<Split> dealt_folds(const std::vector<Case>& cases) {
  constexpr size_t kFolds = 5;
  if (cases.size() == 1) return {{cases, {}}};
  // Names often begin with the site or the scanner, so their own order would not mix the folds.
  std::vector<Case> shuffled = cases;
  // The same on every machine, unlike std::hash.
  std::ranges::stable_sort(shuffled, {},
                           [](const Case& one) { return kernels::random_key(0, one.name); });
  std::vector<Split> folds(std::min(kFolds, cases.size()));
  for (const Case& one : cases) {
    const size_t place = std::ranges::find(shuffled, one.name, &Case::name) - shuffled.begin();
    for (size_t fold = 0; fold < folds.size(); ++fold) {
      (place % folds.size() == fold ? folds[fold].validation : folds[fold].training).push_back(one);
    }
  }
  return folds;
}

}  // namespace dtunet::train
