#include "io/centerlines/centerlines.hpp"

#include <algorithm>

#include "io/centerlines/formats.hpp"
#include "io/centerlines/overlaps.hpp"
#include "io/centerlines/vtp.hpp"
#include "io/files/foreign_formats.hpp"
#include "io/limits.hpp"
#include "io/text/text.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<Polyline>;

template <std::string (*text)(const Lines&)>
Bytes as_bytes(const Lines& lines) {
  return joined({bytes_of(text(lines))});
}

struct Format {
  std::string_view ending;
  Coordinates usual;
  StoredLines (*parse)(std::string_view);
  Bytes (*encode)(const Lines&) = nullptr;
};

constexpr Format kFormats[] = {
    {".swc", Coordinates::ras, parse_swc, as_bytes<swc_text>},
    {".vtp", Coordinates::lps, parse_vtp, [](const Lines& lines) { return encode_vtp(lines); }},
    {".tre", Coordinates::lps, parse_tre},
    {".mrk.json", Coordinates::lps, parse_markups, as_bytes<markups_text>},
    {".fcsv", Coordinates::ras, parse_fcsv},
    {".csv", Coordinates::ras, parse_point_table, as_bytes<point_table_text>},
    {".tsv", Coordinates::ras, parse_point_table},
    {".txt", Coordinates::ras, parse_point_table}};

const Format* format_of(const fs::path& path) {
  const std::string name = lower_case(path.filename().native());
  for (const Format& format : kFormats) {
    if (name.ends_with(format.ending)) return &format;
  }
  return nullptr;
}

}  // namespace

Polyline without_repeats(const Polyline& line) {
  Polyline tidy;
  for (size_t i = 0; i < line.points.size(); ++i) {
    if (i > 0 && line.points[i] == line.points[i - 1]) continue;
    tidy.points.push_back(line.points[i]);
    tidy.radii_mm.push_back(line.radii_mm[i]);
  }
  return tidy;
}

bool is_centerline_name(const fs::path& path) { return format_of(path) != nullptr; }

bool is_point_table_name(const fs::path& path) {
  const Format* format = format_of(path);
  return format != nullptr && format->parse == parse_point_table;
}

std::string centerline_stem(const fs::path& path) {
  const Format* format = format_of(path);
  if (format == nullptr) return path.stem();
  const std::string name = path.filename();
  return name.substr(0, name.size() - format->ending.size());
}

Centerlines read_centerlines(const fs::path& path, const CenterlineOptions& options) {
  const Format* format = format_of(path);
  if (format == nullptr) {
    refuse_foreign_format(path);
    fail("{}: is not named as centerlines; give a .swc, .vtp, .tre, .mrk.json, .fcsv or .csv file",
         path.native());
  }
  return read_text(path, limits::kCenterlineBytes, [&](std::string_view text) {
    StoredLines stored = format->parse(text);
    place(stored, format->usual, options);
    // A tree of parents has no way to repeat a trunk.
    if (format->parse != parse_swc) stored.lines = without_overlaps(stored.lines);
    Centerlines read{{}, {}, stored.may_be_mirrored};
    for (const Polyline& line : stored.lines) {
      if (line.points.empty()) continue;
      std::vector<double>& radii = read.lines.emplace_back(without_repeats(line)).radii_mm;
      if (std::ranges::max(radii) == 0) radii.clear();
    }
    for (const std::string& warning : stored.warnings)
      read.warnings.push_back(fmt::format("{}: {}", path.native(), warning));
    return read;
  });
}

Bytes encode_centerlines(const fs::path& name_decides_format, const Lines& lines) {
  const Format* format = format_of(name_decides_format);
  if (format == nullptr || format->encode == nullptr) {
    fail(
        "{}: centerlines are not written in this format; end the name in .vtp, .swc, .mrk.json or "
        ".csv",
        name_decides_format.native());
  }
  return format->encode(lines);
}

}  // namespace dtunet::io
