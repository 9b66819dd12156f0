#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dtunet::io {

enum class VolumeFormat { nifti, nrrd, meta_image };

/// By the name's end, in any letter case: .nii, .hdr or .img, with or without .gz; .nrrd or .nhdr;
/// .mha or .mhd.
std::optional<VolumeFormat> volume_format(const std::filesystem::path& path);
bool is_volume_name(const std::filesystem::path& path);

/// 3D Slicer's .seg.nrrd.
bool is_segmentation_name(const std::filesystem::path& path);

/// "Head" for "scans/Head.NII.GZ" and for "Head.seg.nrrd". A folder's whole name.
std::string volume_stem(const std::filesystem::path& path);

/// The files in other formats that a NIfTI volume of the same name was preferred to.
using PassedOver = std::map<std::filesystem::path, std::vector<std::filesystem::path>>;

/// The volumes directly in a folder, sorted, without hidden files. A volume of several files is
/// listed by its header, and DICOM by its subfolder. Fails if there is none.
std::vector<std::filesystem::path> list_volumes(const std::filesystem::path& folder);
std::vector<std::filesystem::path> list_volumes(const std::filesystem::path& folder,
                                                PassedOver& passed_over);

/// Fails unless a volume can be written under this name. Call it before the work.
void check_volume_output_name(const std::filesystem::path& path);

/// The data file that is written beside a .nhdr or .mhd header.
std::optional<std::filesystem::path> detached_output(std::filesystem::path header);

bool is_gzip_name(const std::filesystem::path& path);

/// Twice the same file, unless it is half of a .hdr/.img pair.
struct NiftiFiles {
  std::filesystem::path header;
  std::filesystem::path voxels;
};
NiftiFiles nifti_files(const std::filesystem::path& path);

/// Sorted, without hidden files.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder,
                                              std::error_code& error);

}  // namespace dtunet::io
