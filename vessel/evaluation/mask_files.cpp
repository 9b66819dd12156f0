#include "vessel/evaluation/mask_files.hpp"

#include <algorithm>
#include <set>

#include "io/centerlines/centerlines.hpp"
#include "io/volume/volume_names.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel::evaluation {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLumen = "_lumen";
constexpr std::string_view kCenterline = "_centerline";
constexpr std::string_view kGraph = "_graph";
constexpr std::string_view kFirstChannel = "_0000";

std::string without(const std::string& name, std::string_view ending) {
  return name.ends_with(ending) ? name.substr(0, name.size() - ending.size()) : name;
}

std::string stem_of(const fs::path& path) {
  return io::is_centerline_name(path) ? without(io::centerline_stem(path), kGraph)
                                      : io::volume_stem(path);
}

/// Whether a NAME_graph file repeats the .vtp file that is always written with it.
bool repeats_graph(const fs::path& path) {
  const std::string stem = io::centerline_stem(path);
  const fs::path vtp = path.parent_path() / (stem + ".vtp");
  std::error_code unreadable;
  return stem.ends_with(kGraph) && path != vtp && fs::exists(vtp, unreadable);
}

/// The volumes, and the centerline files of the cases that have none. Tables may be notes or
/// scores, and count only where there is nothing else.
std::vector<fs::path> list_vessels(const fs::path& folder) {
  std::set<fs::path> lines;
  std::set<fs::path> tables;
  std::set<std::string> volume_names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    const fs::path& path = entry.path();
    if (path.filename().native().starts_with('.') || entry.is_directory(unreadable)) continue;
    if (io::is_volume_name(path))
      volume_names.insert(without(without(stem_of(path), kLumen), kCenterline));
    if (io::is_centerline_name(path) && !repeats_graph(path))
      (io::is_point_table_name(path) ? tables : lines).insert(path);
  }
  if (volume_names.empty() && !lines.empty()) return {lines.begin(), lines.end()};
  if (volume_names.empty() && !tables.empty()) return {tables.begin(), tables.end()};
  std::vector<fs::path> paths = io::list_volumes(folder);
  // A line named NAME_lumen or NAME_centerline would hide the masks that are not named so.
  std::ranges::copy_if(lines, std::back_inserter(paths), [&](const fs::path& path) {
    const std::string stem = stem_of(path);
    return !volume_names.contains(stem) && !stem.ends_with(kLumen) && !stem.ends_with(kCenterline);
  });
  return paths;
}

/// Whether a NAME_centerline file comes with a file NAME, which is then its lumen.
bool accompanies_lumen(const fs::path& path, const std::set<std::string>& stems) {
  const std::string stem = stem_of(path);
  return stem.ends_with(kCenterline) && stems.contains(without(stem, kCenterline));
}

/// Returns whether there were any such files.
bool drop_accompanying_centerlines(std::vector<fs::path>& paths) {
  std::set<std::string> stems;
  for (const fs::path& path : paths) stems.insert(stem_of(path));
  return std::erase_if(paths,
                       [&](const fs::path& path) { return accompanies_lumen(path, stems); }) > 0;
}

/// What the names of the wanted files end in.
std::string_view ending_among(const std::vector<fs::path>& paths, Kind kind) {
  const auto occurs = [&](std::string_view ending) {
    return std::ranges::any_of(
        paths, [=](const fs::path& path) { return stem_of(path).ends_with(ending); });
  };
  if (kind != Kind::centerline && occurs(kLumen)) return kLumen;
  if (kind != Kind::lumen && occurs(kCenterline)) return kCenterline;
  return "";
}

}  // namespace

MaskFiles::MaskFiles(const fs::path& path, std::optional<Kind> kind)
    : kind_(kind.value_or(Kind::untold)) {
  std::error_code unreadable;
  is_folder_ = fs::is_directory(path, unreadable);
  if (unreadable) fail("{}: cannot read: {}", path.native(), unreadable.message());
  std::vector<fs::path> paths = !is_folder_ ? std::vector{path}
                                : kind      ? list_vessels(path)
                                            : io::list_volumes(path);
  const bool has_lumens = kind_ != Kind::centerline && drop_accompanying_centerlines(paths);
  const std::string_view ending = ending_among(paths, has_lumens ? Kind::lumen : kind_);
  if (ending == kCenterline) kind_ = Kind::centerline;
  for (const fs::path& file : paths) {
    const std::string stem = stem_of(file);
    if (!stem.ends_with(ending)) continue;
    if (const auto [other, is_new] = files_.emplace(without(stem, ending), file); !is_new) {
      fail("{} and {} are the same case; remove one", other->second.native(),
           file.filename().native());
    }
  }
}

std::optional<fs::path> MaskFiles::find(const std::string& name) const {
  if (!is_folder_) return files_.begin()->second;
  for (const std::string& own :
       {name, name + std::string(kFirstChannel), without(name, kFirstChannel)}) {
    if (files_.contains(own)) return files_.at(own);
  }
  return std::nullopt;
}

}  // namespace dtunet::vessel::evaluation
