#include "train/data/fingerprints.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <libdeflate.h>
#include <nlohmann/json.hpp>

#include "io/files/bytes.hpp"
#include "io/text/json.hpp"
#include "io/volume/volume_header.hpp"
#include "io/volume/volume_names.hpp"

namespace dtunet::train {
namespace {

using nlohmann::json;

Fingerprint fingerprint_of(const Case& files, bool validates) {
  const auto add = [](uint32_t& checksum, std::span<const std::byte> bytes) {
    checksum = libdeflate_crc32(checksum, bytes.data(), bytes.size());
  };
  Fingerprint print{json::parse(io::json_text(json(files.name))), validates};
  const int coordinates = files.coordinates ? static_cast<int>(*files.coordinates) : -1;
  add(print.context,
      io::bytes_of(fmt::format("{} {}", files.ignored_label.value_or(-1), coordinates)));
  add(print.context, io::bytes_of(fmt::to_string(fmt::join(files.vessel_labels, " "))));
  const auto centerline = files.centerline != files.label ? files.centerline : std::nullopt;
  for (const auto& path :
       {std::optional(files.image), std::optional(files.label), centerline, files.region}) {
    if (!path) continue;
    const bool is_nifti = io::volume_format(*path) == io::VolumeFormat::nifti;
    for (const std::filesystem::path& part : io::companion_files(*path))
      add(is_nifti ? print.context : print.checksum, io::MappedFile(part).bytes());
    if (!is_directory(*path)) add(print.checksum, io::MappedFile(*path).bytes());
  }
  return print;
}

}  // namespace

std::vector<Fingerprint> fingerprints_of(const Split& split) {
  std::vector<Fingerprint> all;
  all.reserve(split.training.size() + split.validation.size());
  for (const Case& files : split.training) all.push_back(fingerprint_of(files, false));
  for (const Case& files : split.validation) all.push_back(fingerprint_of(files, true));
  return all;
}

void expect_same_cases(const std::vector<Fingerprint>& earlier,
                       const std::vector<Fingerprint>& now) {
  std::vector<std::string> differences;
  for (const Fingerprint& is : now) {
    if (std::ranges::count(earlier, is.name, &Fingerprint::name) == 0)
      differences.push_back(is.name + " is new");
  }
  for (const Fingerprint& was : earlier) {
    const auto is = std::ranges::find(now, was.name, &Fingerprint::name);
    if (is == now.end()) {
      differences.push_back(was.name + " is gone");
    } else if (is->checksum != was.checksum) {
      differences.push_back(was.name + " has other files");
    } else if (was.context != 0 && is->context != was.context) {
      differences.push_back(was.name + " has other files, or another meaning by dataset.json");
    } else if (is->validates != was.validates) {
      differences.push_back(was.name + " has changed sides in the split");
    }
  }
  if (differences.empty()) {
    if (std::ranges::equal(earlier, now, {}, &Fingerprint::name, &Fingerprint::name)) return;
    differences.emplace_back("they are listed in another order");
  }
  fail("the run's cases have changed: {}; restore them, or train into a new folder with --init",
       fmt::join(differences, ", "));
}

}  // namespace dtunet::train
