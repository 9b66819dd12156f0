#include "io/dicom/dicom.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "io/dicom/converter.hpp"
#include "io/dicom/series.hpp"
#include "io/dicom/slices.hpp"
#include "io/files/checksum.hpp"
#include "io/overrides.hpp"
#include "io/text/text.hpp"
#include "io/volume/volume_names.hpp"
#include "io/volume/voxel_size.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

/// Scanners export to nested folders.
constexpr int kFolderLevels = 6;

/// Names often say nothing. A file that only its name gives away may be a damaged slice.
bool is_dicom_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || lower_case(path.filename().native()) == "dicomdir")
    return false;
  std::string start(132, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  const std::string extension = lower_case(path.extension().native());
  return start.ends_with("DICM") || extension == ".dcm" || extension == ".ima";
}

void find_files(const fs::path& path, int levels, size_t most, std::vector<fs::path>& found) {
  std::error_code ignored;
  if (is_dicom_file(path)) found.push_back(path);
  if (levels == 0 || !fs::is_directory(path, ignored)) return;
  for (const fs::path& entry : entries_of(path, ignored)) {
    if (found.size() < most) find_files(entry, levels - 1, most, found);
  }
}

std::vector<fs::path> first_files(const fs::path& path, size_t most) {
  std::vector<fs::path> found;
  find_files(path, kFolderLevels, most, found);
  return found;
}

VolumeHeader read_series(const fs::path& path) {
  dicom::Converter converter(dicom_files(path));
  const dicom::Series series =
      dicom::choose(dicom::series_among(converter.images()), overrides().dicom_series);
  const dicom::Stack stack = converter.stack(series.images);
  VolumeHeader header = dicom::assemble(stack);
  header.modality = series.images.front().modality;
  settle_voxel_size(header);
  // Neither the path nor any text in the files can be trusted not to name the patient.
  header.dicom_name =
      fmt::format("series{}_{:08x}", series.number, checksum_of(header.voxels, header.grid));
  if (!series.images.front().is_placed()) {
    header.is_oriented = false;
    header.warnings.push_back(fmt::format(
        "{}: its slices have no position or direction; its orientation is a guess", path.native()));
    // dcm2niix takes pixels of no stated size for 1 mm. Such files can still be converted.
    header.is_measurable =
        overrides().spacing_mm || !series.images.front().spacing.head<2>().isOnes();
  }
  return header;
}

}  // namespace

bool is_dicom(const fs::path& path) { return !first_files(path, 1).empty(); }

std::vector<fs::path> dicom_files(const fs::path& path) { return first_files(path, SIZE_MAX); }

bool is_one_study(const std::vector<fs::path>& folders) {
  std::set<std::string> studies;
  for (const fs::path& folder : folders) {
    try {
      const dicom::Converter converter(first_files(folder, 1));
      for (const dicom::Image& image : converter.images()) studies.insert(image.study);
    } catch (const Error&) {
      return false;  // Whoever reads the folder reports it.
    }
    studies.erase("");  // a report or a key object
    if (studies.size() > 1) return false;
  }
  return true;
}

VolumeHeader read_dicom(const fs::path& path) {
  return about(path.native(), [&] { return read_series(path); });
}

}  // namespace dtunet::io
