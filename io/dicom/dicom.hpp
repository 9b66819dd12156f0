#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/volume/volume_header.hpp"

// DICOM is read through dcm2niix. docs/dicom.md describes it for users.
namespace dtunet::io {

/// A DICOM file, or a folder with one in or below it.
bool is_dicom(const std::filesystem::path& path);

/// Those files, sorted.
std::vector<std::filesystem::path> dicom_files(const std::filesystem::path& path);

/// Whether the first files of these DICOM folders belong to one examination.
bool is_one_study(const std::vector<std::filesystem::path>& folders);

/// The only series or that of the overrides, with its voxels, on an even grid at right angles.
VolumeHeader read_dicom(const std::filesystem::path& path);

}  // namespace dtunet::io
