#include "io/volume/volume_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "io/dicom/dicom.hpp"
#include "io/text/text.hpp"
#include "io/volume/volume_header.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

std::string lower_extension(const fs::path& path) { return lower_case(path.extension().native()); }

fs::path without_gz(fs::path path) { return is_gzip_name(path) ? path.replace_extension() : path; }

/// ".nii" for "Head.NII.GZ".
std::string extension_of(const fs::path& path) { return lower_extension(without_gz(path)); }

bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }

/// The other half of a pair, preferably compressed like this one; empty if there is none.
fs::path find_partner(const fs::path& path) {
  const bool is_header = extension_of(path) == ".hdr";
  const std::array<std::string, 2> formats{is_header ? ".img" : ".hdr",
                                           is_header ? ".IMG" : ".HDR"};
  const std::string own_gz = is_gzip_name(path) ? path.extension() : "";
  for (const char* gz : {own_gz.c_str(), "", ".gz", ".GZ"}) {
    for (const std::string& format : formats) {
      fs::path partner = without_gz(path).replace_extension(format + gz);
      if (std::error_code ignored; fs::exists(partner, ignored)) return partner;
    }
  }
  return {};
}

bool is_nifti_name(const fs::path& path) { return volume_format(path) == VolumeFormat::nifti; }

/// All that may be volumes, a pair by its header.
std::vector<fs::path> volume_names_among(std::vector<fs::path> paths) {
  std::erase_if(paths, [](const fs::path& path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) return !is_dicom(path);
    return !is_volume_name(path) ||
           (extension_of(path) == ".img" && (!find_partner(path).empty() || is_dicom(path)));
  });
  return paths;
}

/// Takes out of `volumes` those that have the name of a NIfTI volume.
void prefer_nifti(std::vector<fs::path>& volumes, PassedOver& passed_over) {
  std::map<std::string, fs::path> niftis;
  for (const fs::path& path : volumes) {
    if (is_nifti_name(path) && extension_of(path) != ".img")
      niftis.emplace(volume_stem(path), path);
  }
  std::erase_if(volumes, [&](const fs::path& path) {
    const auto twin = niftis.find(volume_stem(path));
    if (is_nifti_name(path) || twin == niftis.end()) return false;
    passed_over[twin->second].push_back(path);
    return true;
  });
}

/// A detached header may take its voxels from an .img or .nii file.
void drop_data_files(std::vector<fs::path>& volumes) {
  std::set<fs::path> data;
  for (const fs::path& path : volumes) {
    if (!is_volume_name(path)) continue;
    for (const fs::path& file : companion_files(path)) data.insert(file.lexically_normal());
  }
  std::erase_if(volumes, [&](const fs::path& path) {
    return is_nifti_name(path) && data.contains(path.lexically_normal());
  });
}

}  // namespace

bool is_gzip_name(const fs::path& path) { return lower_extension(path) == ".gz"; }

std::optional<VolumeFormat> volume_format(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".nii" || extension == ".hdr" || extension == ".img") return VolumeFormat::nifti;
  if (is_gzip_name(path)) return std::nullopt;
  if (extension == ".nrrd" || extension == ".nhdr") return VolumeFormat::nrrd;
  if (extension == ".mha" || extension == ".mhd") return VolumeFormat::meta_image;
  return std::nullopt;
}

bool is_volume_name(const fs::path& path) { return volume_format(path).has_value(); }

bool is_segmentation_name(const fs::path& path) {
  return volume_format(path) == VolumeFormat::nrrd && lower_extension(path.stem()) == ".seg";
}

std::string volume_stem(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return path.filename();
  return is_segmentation_name(path) ? path.stem().stem() : without_gz(path).stem();
}

std::vector<fs::path> list_volumes(const fs::path& folder, PassedOver& passed_over) {
  std::error_code error;
  std::vector<fs::path> volumes = volume_names_among(entries_of(folder, error));
  if (error) fail("{}: cannot list the folder: {}", folder.native(), error.message());
  prefer_nifti(volumes, passed_over);
  drop_data_files(volumes);
  if (!volumes.empty()) return volumes;
  fail(
      "{}: holds no .nii, .nii.gz, .hdr, .nrrd, .nhdr, .mha or .mhd file and no folder of DICOM; "
      "name the folder that has the scans directly in it",
      folder.native());
}

std::vector<fs::path> list_volumes(const fs::path& folder) {
  PassedOver passed_over;
  return list_volumes(folder, passed_over);
}

void check_volume_output_name(const fs::path& path) {
  if (!is_volume_name(path) || (is_nifti_name(path) && extension_of(path) != ".nii")) {
    fail(
        "{}: volumes are written as NIfTI, NRRD or MetaImage; end the name in .nii.gz, .nii, "
        ".nrrd, "
        ".nhdr, .mha or .mhd",
        path.native());
  }
  if (detached_output(path) && path.filename().native().find('%') != std::string::npos) {
    fail(
        "{}: readers take a % in its data file's name for a pattern; leave it out, or end the name "
        "in .nrrd or .mha",
        path.native());
  }
}

std::optional<fs::path> detached_output(fs::path header) {
  const std::string extension = lower_extension(header);
  if (extension != ".nhdr" && extension != ".mhd") return std::nullopt;
  return header.replace_extension(extension == ".nhdr" ? ".raw.gz" : ".zraw");
}

NiftiFiles nifti_files(const fs::path& path) {
  const std::string format = extension_of(path);
  std::error_code ignored;
  if ((format != ".hdr" && format != ".img") || !fs::exists(path, ignored)) return {path, path};
  const fs::path partner = find_partner(path);
  if (partner.empty()) {
    fail("{}: the {} file of this pair is missing; put it in the same folder", path.native(),
         format == ".hdr" ? ".img" : ".hdr");
  }
  return format == ".hdr" ? NiftiFiles{path, partner} : NiftiFiles{partner, path};
}

std::vector<fs::path> entries_of(const fs::path& folder, std::error_code& error) {
  std::vector<fs::path> entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (!is_hidden(entry->path())) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace dtunet::io
