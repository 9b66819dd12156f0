#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/centerlines/polyline.hpp"
#include "io/files/bytes.hpp"

// Centerline files. docs/centerlines.md describes each format.
namespace dtunet::io {

enum class Coordinates { ras, lps, voxels };

struct CenterlineOptions {
  /// For a file that does not state its own.
  std::optional<Coordinates> coordinates{};
  /// Places voxel indices. Points outside it are an error.
  std::optional<Grid> scan{};
};

struct Centerlines {
  std::vector<Polyline> lines;
  /// One line each, starting with the file's name, for the caller to show.
  std::vector<std::string> warnings;
  /// Nothing said whether the points are RAS or LPS, and the scan does not tell.
  bool may_be_mirrored = false;
};

/// Whether the name ends in .swc, .vtp, .tre, .mrk.json, .fcsv, .csv, .tsv or .txt, in any case.
bool is_centerline_name(const std::filesystem::path& path);

/// Whether it is one of the last three, which files of other kinds have too.
bool is_point_table_name(const std::filesystem::path& path);

/// "Head" for "lines/Head.mrk.json".
std::string centerline_stem(const std::filesystem::path& path);

/// Every line has a point, and no point twice in a row.
Centerlines read_centerlines(const std::filesystem::path& path,
                             const CenterlineOptions& options = {});

/// The bytes of a .swc, .vtp, .mrk.json or .csv file, as the name says.
Bytes encode_centerlines(const std::filesystem::path& name_decides_format,
                         const std::vector<Polyline>& lines);

}  // namespace dtunet::io
