#include "vessel/evaluation/mask_files.hpp"

#include <algorithm>

#include "io/volume_names.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel::evaluation {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLumen = "_lumen";
constexpr std::string_view kCenterline = "_centerline";
constexpr std::string_view kFirstChannel = "_0000";

std::string without(const std::string& name, std::string_view ending) {
  return name.ends_with(ending) ? name.substr(0, name.size() - ending.size()) : name;
}

/// What the names of the wanted files end in.
std::string_view ending_among(const std::vector<fs::path>& paths, Kind kind) {
  const auto occurs = [&](std::string_view ending) {
    return std::ranges::any_of(
        paths, [=](const fs::path& path) { return io::volume_stem(path).ends_with(ending); });
  };
  if (kind != Kind::centerline && occurs(kLumen)) return kLumen;
  if (kind != Kind::lumen && occurs(kCenterline)) return kCenterline;
  return "";
}

}  // namespace

MaskFiles::MaskFiles(const fs::path& path, Kind kind) : kind_(kind) {
  std::error_code unreadable;
  is_folder_ = fs::is_directory(path, unreadable);
  if (unreadable) fail("{}: cannot read: {}", path.native(), unreadable.message());
  const std::vector<fs::path> paths = is_folder_ ? io::list_volumes(path) : std::vector{path};
  const std::string_view ending = ending_among(paths, kind);
  if (ending == kCenterline) kind_ = Kind::centerline;
  for (const fs::path& file : paths) {
    const std::string stem = io::volume_stem(file);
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
