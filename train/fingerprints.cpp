#include "train/fingerprints.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <libdeflate.h>
#include <nlohmann/json.hpp>

#include "io/bytes.hpp"
#include "io/json.hpp"
#include "io/volume_header.hpp"
#include "io/volume_names.hpp"

namespace dtunet::train {
namespace {

using nlohmann::json;

Fingerprint fingerprint_of(const Case& files, bool validates) {
  uint32_t checksum = 0;
  const auto centerline = files.centerline != files.label ? files.centerline : std::nullopt;
  for (const auto& path :
       {std::optional(files.image), std::optional(files.label), centerline, files.region}) {
    if (!path) continue;
    // Stored checkpoints know a NIfTI pair by its named half alone.
    std::vector<std::filesystem::path> parts;
    if (io::volume_format(*path) != io::VolumeFormat::nifti) parts = io::companion_files(*path);
    parts.push_back(*path);
    for (const std::filesystem::path& part : parts) {
      const io::MappedFile file(part);
      checksum = libdeflate_crc32(checksum, file.bytes().data(), file.bytes().size());
    }
  }
  return {json::parse(io::json_text(json(files.name))), validates, checksum};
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
  if (earlier == now) return;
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
    } else if (is->validates != was.validates) {
      differences.push_back(was.name + " has changed sides in the split");
    }
  }
  if (differences.empty()) differences.emplace_back("they are listed in another order");
  fail("the run's cases have changed: {}; restore them, or train into a new folder with --init",
       fmt::join(differences, ", "));
}

}  // namespace dtunet::train
