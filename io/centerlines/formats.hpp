#pragma once

#include "io/centerlines/centerlines.hpp"

// The readers and writers behind io/centerlines/centerlines.hpp. Their messages leave out the
// file's name.
namespace dtunet::io {

/// Lines with the file's own numbers. A radius of 0 is unknown.
struct StoredLines {
  std::vector<Polyline> lines{};
  std::optional<Coordinates> stated{};
  bool radii_in_mm = false;  // even if the points are voxel indices
  std::vector<std::string> warnings{};
  /// Why the format's usual system cannot be assumed; empty if it can.
  std::string unclear_system{};
  bool was_cut = false;
  bool may_be_mirrored = false;
};

StoredLines parse_swc(std::string_view text);
StoredLines parse_vtp(std::string_view text);
StoredLines parse_tre(std::string_view text);
StoredLines parse_markups(std::string_view text);
StoredLines parse_fcsv(std::string_view text);
StoredLines parse_point_table(std::string_view text);

std::string swc_text(const std::vector<Polyline>& lines);
std::string markups_text(const std::vector<Polyline>& lines);
std::string point_table_text(const std::vector<Polyline>& lines);

/// Brings the lines into RAS millimetres. `usual` is the format's system where nothing names one.
void place(StoredLines& stored, Coordinates usual, const CenterlineOptions& options);

/// For "RAS" or "LPS", in any letter case.
Coordinates coordinates_named(std::string_view name);

/// Without a point twice in a row.
Polyline without_repeats(const Polyline& line);

/// Fail for what no scan could hold. A radius of -1 or NaN is unknown, and becomes 0.
Point checked_point(const Point& point);
double checked_radius(double radius);

}  // namespace dtunet::io
