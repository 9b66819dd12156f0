#include "io/volume/nrrd_header.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "io/text/header_fields.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

constexpr int kMostAxes = 16;

/// In the order of VoxelType, without blanks. The first of each is written.
constexpr std::array<std::string_view, 10> kTypeNames{
    "uint8 uint8_t uchar unsignedchar",
    "int8 int8_t signedchar",
    "uint16 uint16_t ushort unsignedshort unsignedshortint",
    "int16 int16_t short shortint signedshort signedshortint",
    "uint32 uint32_t uint unsignedint",
    "int32 int32_t int signedint",
    "uint64 uint64_t ulonglong unsignedlonglong unsignedlonglongint",
    "int64 int64_t longlong longlongint signedlonglong signedlonglongint",
    "float",
    "double"};

/// In the order of Encoding.
constexpr std::array<std::string_view, 5> kEncodingNames{"raw", "gzip gz", "bzip2 bz2",
                                                         "text txt ascii", "hex"};

/// A misspelt field is refused, since passing over it could misplace the volume.
constexpr std::string_view kFieldNames =
    "dimension type blocksize encoding endian content min max oldmin oldmax datafile lineskip "
    "byteskip number sampleunits sizes spacings thicknesses axismins axismaxs centers centerings "
    "labels units kinds space spacedimension spaceunits spaceorigin spacedirections "
    "measurementframe";

bool is_among(std::string_view word, std::string_view words) {
  return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

size_t index_among(const HeaderField& field, std::span<const std::string_view> choices,
                   std::string_view cause) {
  const auto found = std::ranges::find_if(
      choices, [&](std::string_view words) { return is_among(field.keyword(), words); });
  if (found == choices.end()) field.reject(cause);
  return found - choices.begin();
}

/// The signs that turn a space's coordinates into RAS, and how many coordinates it has.
struct Space {
  Point signs{-1, -1, 1};
  size_t coordinates = 3;
  bool is_anatomical = false;
};

Space space_of(const HeaderFields& fields) {
  Space space;
  if (const HeaderField* field = fields.find({"space"})) {
    constexpr std::array<std::string_view, 8> kSpaces{
        "ras right-anterior-superior",
        "rast right-anterior-superior-time",
        "las left-anterior-superior",
        "last left-anterior-superior-time",
        "lps left-posterior-superior scanner-xyz",
        "lpst left-posterior-superior-time scanner-xyz-time",
        "3d-right-handed 3d-left-handed",
        "3d-right-handed-time 3d-left-handed-time"};
    const size_t index =
        index_among(*field, kSpaces, "is not a space such as left-posterior-superior");
    space.coordinates = 3 + index % 2;
    space.is_anatomical = index < 6;
    if (index < 4) space.signs = {index < 2 ? 1.0 : -1.0, 1, 1};
  } else if (const HeaderField* count = fields.find({"space dimension"})) {
    space.coordinates = count->integer(1, kMostAxes);
  }
  return space;
}

/// The first three coordinates of "(x,y,z,t)".
Point vector_of(const HeaderField& field, const Space& space) {
  const std::vector<HeaderField> parts = field.parts(space.coordinates, "(), \t");
  Point vector{};
  for (size_t i = 0; i < std::min<size_t>(3, parts.size()); ++i) vector[i] = parts[i].number();
  return vector;
}

/// One for each axis; NaN where it says "none".
std::vector<Point> directions_of(const HeaderField& field, size_t rank, const Space& space) {
  std::vector<Point> directions;
  for (std::string_view rest = field.value; !rest.empty();) {
    const bool is_none = keyword_of(rest.substr(0, 4)) == "none";
    const size_t length = is_none ? 4 : rest.find(')') + 1;
    if (length == 0) field.reject("is not a list such as (1,0,0) (0,1,0) none");
    directions.push_back(is_none
                             ? Point{NAN, NAN, NAN}
                             : vector_of({field.name, rest.substr(0, length), field.line}, space));
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t", length)));
  }
  if (directions.size() != rank) {
    field.reject(fmt::format("has {} directions for {} axes", directions.size(), rank));
  }
  return directions;
}

/// A header with an axis's own fields at hand.
struct Axes {
  const HeaderFields& fields;
  size_t rank;

  std::optional<HeaderField> entry(std::initializer_list<std::string_view> names,
                                   size_t axis) const {
    const HeaderField* field = fields.find(names);
    return field != nullptr ? std::optional(field->parts(rank)[axis]) : std::nullopt;
  }
  std::string keyword(std::initializer_list<std::string_view> names, size_t axis) const {
    return entry(names, axis).value_or(HeaderField{}).keyword();
  }
  double number(std::string_view name, size_t axis) const {
    const std::optional<HeaderField> field = entry({name}, axis);
    return field ? field->number() : NAN;
  }
};

/// Sets the size and the layers, and returns the axes that run through space.
std::vector<size_t> read_sizes(const Axes& axes, const std::vector<Point>& directions,
                               bool is_segmentation, VolumeHeader& header) {
  const std::vector<HeaderField> sizes = axes.fields.required("sizes").parts(axes.rank);
  std::vector<size_t> spatial;
  header.grid.size = {1, 1, 1};
  for (size_t axis = 0; axis < axes.rank; ++axis) {
    const int64_t length = sizes[axis].integer(1, INT32_MAX);
    const std::string kind = axes.keyword({"kinds"}, axis);
    const bool is_domain = kind.empty() || is_among(kind, "domain space none ???");
    if (is_domain && spatial.size() < 3 &&
        (directions.empty() || !std::isnan(directions[axis][0]))) {
      header.grid.size[spatial.size()] = length;
      spatial.push_back(axis);
    } else if (length > 1 && is_segmentation && header.layers == 1) {
      header.layers = length;
      header.layer_stride = element_count(header.grid.shape());
    } else if (length > 1 && (is_domain || kind == "time" || kind == "list")) {
      fail("line {}: is a time series or list of {} volumes; save one as its own file",
           sizes[axis].line, length);
    } else if (length > 1) {
      fail("line {}: holds a vector of {} values in each voxel; save one component as its own file",
           sizes[axis].line, length);
    }
  }
  if (spatial.empty()) axes.fields.required("sizes").reject("has no axis that runs through space");
  return spatial;
}

/// The older way to place a volume: along the coordinate axes, from each one's least position.
Affine affine_by_spacings(const Axes& axes, const std::vector<size_t>& spatial,
                          VolumeHeader& header) {
  Affine affine;
  for (size_t i = 0; i < spatial.size(); ++i) {
    const double least = axes.number("axis mins", spatial[i]);
    const bool on_nodes = axes.keyword({"centers", "centerings"}, spatial[i]) == "node";
    double spacing = axes.number("spacings", spatial[i]);
    if (std::isnan(spacing)) {
      spacing = (axes.number("axis maxs", spatial[i]) - least) /
                static_cast<double>(header.grid.size[i] - (on_nodes ? 1 : 0));
    }
    if (!std::isfinite(spacing)) {
      spacing = 1;
      header.unclear_size = "has neither space directions nor spacings";
    }
    const double mm = axes.entry({"units"}, spatial[i]).value_or(HeaderField{}).unit_mm();
    affine.rows[i][i] = mm * spacing;
    affine.rows[i][3] = std::isnan(least) ? 0 : mm * (least + (on_nodes ? 0 : spacing / 2));
  }
  return affine;
}

void read_grid(const HeaderFields& fields, bool is_segmentation, VolumeHeader& header) {
  const Axes axes{fields, static_cast<size_t>(fields.required("dimension").integer(1, kMostAxes))};
  const Space space = space_of(fields);
  const HeaderField* given = fields.find({"space directions"});
  const auto directions =
      given != nullptr ? directions_of(*given, axes.rank, space) : std::vector<Point>{};
  const std::vector<size_t> spatial = read_sizes(axes, directions, is_segmentation, header);

  Affine affine;
  if (given == nullptr) {
    affine = affine_by_spacings(axes, spatial, header);
  } else {
    std::vector<Point> steps(spatial.size());
    std::ranges::transform(spatial, steps.begin(), [&](size_t axis) { return directions[axis]; });
    affine = affine_of(steps, {});
    if (!(std::abs(affine.determinant()) > 0)) given->reject("does not span a volume");
  }
  if (const HeaderField* field = fields.find({"space origin"});
      field != nullptr && field->keyword() != "none") {
    const Point origin = vector_of(*field, space);
    if (std::isnan(origin[0] + origin[1] + origin[2])) field->reject("is not a place");
    for (int row = 0; row < 3; ++row) affine.rows[row][3] = origin[row];
  }
  Point factors = space.signs;
  if (const HeaderField* field = fields.find({"space units"})) {
    const std::vector<HeaderField> units = field->parts(space.coordinates);
    for (size_t i = 0; i < std::min<size_t>(3, units.size()); ++i) factors[i] *= units[i].unit_mm();
  }
  header.grid.to_world = Affine::scaling(factors) * affine;
  if (!space.is_anatomical || given == nullptr) {
    header.is_oriented = false;
    header.warnings.emplace_back(
        "has no directions in an anatomical space; its orientation is a guess");
  }
}

void read_format(const HeaderFields& fields, VolumeHeader& header) {
  header.format.type = static_cast<VoxelType>(
      index_among(fields.required("type"), kTypeNames, "is not an integer type, float or double"));
  header.encoding = static_cast<Encoding>(index_among(fields.required("encoding"), kEncodingNames,
                                                      "is not raw, gzip, bzip2, text or hex"));
  if (bytes_per_voxel(header.format.type) > 1 && header.encoding != Encoding::text) {
    constexpr std::array<std::string_view, 2> kOrders{"little", "big"};
    header.format.big_endian =
        index_among(fields.required("endian"), kOrders, "is not little or big") == 1;
  }
  if (const HeaderField* field = fields.find({"line skip"}))
    header.line_skip = field->integer(0, kMostBytes);
  if (const HeaderField* field = fields.find({"byte skip"})) {
    const bool is_text = header.encoding == Encoding::text || header.encoding == Encoding::hex;
    header.decoded_skip = field->integer(is_text ? 0 : VolumeHeader::kAtEnd, kMostBytes);
  }
}

/// An empty line ends the header, unless someone typed it between two fields.
bool field_follows(std::string_view rest) {
  constexpr size_t kLookAhead = 256;
  rest = trimmed(rest.substr(0, kLookAhead));
  while (rest.starts_with('#'))
    rest = trimmed(rest.substr(std::min(rest.find_first_of("\r\n"), rest.size())));
  const size_t colon = rest.find(": ");
  return colon != std::string_view::npos &&
         is_among(keyword_of(rest.substr(0, colon)), kFieldNames);
}

}  // namespace

VolumeHeader parse_nrrd_header(std::string_view text, const std::filesystem::path& path) {
  TextLines lines(text);
  if (!lines.rest().starts_with("NRRD00")) {
    fail("line 1: is not a NRRD file, or is damaged at its start; export it again");
  }
  lines.next();
  VolumeHeader header;
  HeaderFields fields;
  bool is_segmentation = false;
  while (!lines.at_end()) {
    const std::string_view line = next_in_header(lines);
    if (line.empty() && !field_follows(lines.rest())) break;
    if (line.empty() || line.starts_with('#')) continue;
    if (const size_t key_end = line.find(":="); key_end < line.find(": ")) {
      is_segmentation |= line.starts_with("Segment0_") || line.starts_with("Segmentation_");
      continue;
    }
    const size_t colon = line.find(':');
    const bool is_repeated = fields.find({line.substr(0, colon)}) != nullptr;
    const HeaderField& field = fields.add(line, colon, lines.number());
    const std::string name = keyword_of(field.name);
    if (!is_among(name, kFieldNames)) field.reject("is the value of an unknown field");
    if (is_repeated) field.reject("is a second value for this field");
    if (name == "datafile") header.data_files = named_data_files(field, lines, path);
  }
  if (header.data_files.empty()) {
    header.data_files = {path};
    header.byte_skip = lines.offset();
  }
  read_format(fields, header);
  read_grid(fields, is_segmentation, header);
  return header;
}

std::string encode_nrrd_header(const Grid& grid, VoxelType type, const std::string& data_file) {
  const auto rows = (lps_to_ras() * grid.to_world).rows;
  const auto column = [&](int i) {
    return fmt::format("({},{},{})", rows[0][i], rows[1][i], rows[2][i]);
  };
  const std::string_view names = kTypeNames.at(static_cast<size_t>(type));
  return fmt::format(
      "NRRD0004\n"
      "type: {}\n"
      "dimension: 3\n"
      "space: left-posterior-superior\n"
      "sizes: {}\n"
      "space directions: {} {} {}\n"
      "kinds: domain domain domain\n"
      "endian: little\n"
      "encoding: gzip\n"
      "space origin: {}\n"
      "{}\n",
      names.substr(0, names.find(' ')), fmt::join(grid.size, " "), column(0), column(1), column(2),
      column(3), data_file.empty() ? "" : "data file: " + data_file);
}

}  // namespace dtunet::io
