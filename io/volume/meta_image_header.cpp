#include "io/volume/meta_image_header.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/text/header_fields.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

constexpr int kMostMetaAxes = 10;

/// In the order of VoxelType.
constexpr std::array<std::string_view, 10> kMetaTypes{
    "MET_UCHAR", "MET_CHAR",       "MET_USHORT",    "MET_SHORT", "MET_UINT",
    "MET_INT",   "MET_ULONG_LONG", "MET_LONG_LONG", "MET_FLOAT", "MET_DOUBLE"};

VoxelType type_of(const HeaderField& field) {
  std::string name = field.keyword();
  if (name.ends_with("_array")) name.erase(name.rfind('_'));
  // The format's long has 32 bits on every machine.
  if (name == "met_long") return VoxelType::i32;
  if (name == "met_ulong") return VoxelType::u32;
  const auto* found = std::ranges::find(kMetaTypes, name, keyword_of);
  if (found == kMetaTypes.end()) field.reject("is not a type such as MET_SHORT or MET_FLOAT");
  return static_cast<VoxelType>(found - kMetaTypes.begin());
}

bool flag(const HeaderField* field, bool if_absent) {
  if (field == nullptr) return if_absent;
  const std::string word = field->keyword();
  if (word == "true" || word == "t" || word == "1") return true;
  if (word != "false" && word != "f" && word != "0") field->reject("is not True or False");
  return false;
}

std::vector<double> numbers(const HeaderField* field, std::vector<double> if_absent) {
  if (field == nullptr) return if_absent;
  std::vector<double> values;
  for (const HeaderField& part : field->parts(if_absent.size())) {
    values.push_back(part.number());
    if (std::isnan(values.back())) part.reject("is not a finite number");
  }
  return values;
}

std::array<int64_t, 3> read_size(const HeaderFields& fields, size_t rank) {
  const std::vector<HeaderField> sizes = fields.required("DimSize").parts(rank);
  std::array<int64_t, 3> size{1, 1, 1};
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t length = sizes[axis].integer(1, INT32_MAX);
    if (axis < 3) {
      size[axis] = length;
    } else if (length > 1) {
      fail("line {}: is a time series of {} volumes; save one as its own file", sizes[axis].line,
           length);
    }
  }
  const HeaderField* channels = fields.find({"ElementNumberOfChannels"});
  if (channels != nullptr && channels->integer(1, INT32_MAX) > 1) {
    fail("line {}: holds a vector of {} values in each voxel; save one component as its own file",
         channels->line, channels->value);
  }
  return size;
}

/// AnatomicalOrientation is passed over, as in ITK: writers often leave it at its default.
Affine read_affine(const HeaderFields& fields, size_t rank) {
  std::vector<double> identity(rank * rank);
  for (size_t axis = 0; axis < rank; ++axis) identity[axis * rank + axis] = 1;
  const HeaderField* matrix = fields.find({"TransformMatrix", "Rotation", "Orientation"});
  const HeaderField* sides = fields.find({"ElementSpacing", "ElementSize"});
  const auto directions = numbers(matrix, identity);  // axis by axis
  const auto spacing = numbers(sides, std::vector<double>(rank, 1));
  const auto offset = numbers(fields.find({"ImagePosition", "Origin", "Offset", "Position"}),
                              std::vector<double>(rank));

  const size_t spatial = std::min<size_t>(rank, 3);
  std::vector<Point> steps(spatial);
  Point origin{};
  for (size_t axis = 0; axis < spatial; ++axis) {
    if (spacing[axis] == 0) sides->reject("has a voxel size of 0");
    for (size_t i = 0; i < spatial; ++i)
      steps[axis][i] = spacing[axis] * directions[axis * rank + i];
    origin[axis] = offset[axis];
  }
  const Affine affine = affine_of(steps, origin);
  if (matrix != nullptr && affine.determinant() == 0) matrix->reject("does not span a volume");
  const HeaderField* unit = fields.find({"DistanceUnits"});
  const double mm = unit != nullptr ? unit->unit_mm() : 1;
  return lps_to_ras() * Affine::scaling({mm, mm, mm}) * affine;
}

void read_meta_format(const HeaderFields& fields, VolumeHeader& header) {
  header.format.type = type_of(fields.required("ElementType"));
  header.format.slope = numbers(fields.find({"ElementToIntensityFunctionSlope"}), {1})[0];
  header.format.intercept = numbers(fields.find({"ElementToIntensityFunctionOffset"}), {0})[0];
  if (!flag(fields.find({"BinaryData"}), true)) {
    header.encoding = Encoding::text;
  } else {
    header.format.big_endian =
        flag(fields.find({"BinaryDataByteOrderMSB", "ElementByteOrderMSB"}), false);
    if (flag(fields.find({"CompressedData"}), false)) header.encoding = Encoding::gzip;
  }
  if (const HeaderField* field = fields.find({"HeaderSize"})) {
    const int64_t skip = field->integer(header.encoding == Encoding::raw ? -1 : 0, kMostBytes);
    if (skip > 0) header.byte_skip = skip;
    if (skip < 0) header.decoded_skip = VolumeHeader::kAtEnd;
  }
}

}  // namespace

VolumeHeader parse_meta_image_header(std::string_view text, const std::filesystem::path& path) {
  TextLines lines(text);
  HeaderFields fields;
  while (!lines.at_end() && fields.find({"ElementDataFile"}) == nullptr) {
    const std::string_view line = next_in_header(lines);
    if (line.empty() || line.starts_with('#') || line.starts_with("//")) continue;
    const size_t equals = line.find('=');
    fields.add(line, equals != std::string_view::npos ? equals : line.find(':'), lines.number());
  }
  if (const HeaderField* kind = fields.find({"ObjectType"});
      kind != nullptr && kind->keyword() != "image") {
    kind->reject("is not Image");
  }
  VolumeHeader header;
  if (const HeaderField& data = fields.required("ElementDataFile"); data.keyword() == "local") {
    header.data_files = {path};
    header.byte_skip = lines.offset();
  } else {
    header.data_files = named_data_files(data, lines, path);
  }
  read_meta_format(fields, header);
  const size_t rank = fields.required("NDims").integer(1, kMostMetaAxes);
  header.grid = {read_size(fields, rank), read_affine(fields, rank)};
  if (fields.find({"ElementSpacing", "ElementSize"}) == nullptr)
    header.unclear_size = "has no ElementSpacing";
  return header;
}

std::string encode_meta_image_header(const Grid& grid, VoxelType type, size_t stream_bytes,
                                     const std::string& data_file) {
  const Affine to_lps = lps_to_ras() * grid.to_world;
  const Point spacing = grid.spacing();
  std::vector<double> directions;
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& row : to_lps.rows) directions.push_back(row[axis] / spacing[axis]);
  }
  return fmt::format(
      "ObjectType = Image\n"
      "NDims = 3\n"
      "BinaryData = True\n"
      "BinaryDataByteOrderMSB = False\n"
      "CompressedData = True\n"
      "CompressedDataSize = {}\n"
      "TransformMatrix = {}\n"
      "Offset = {}\n"
      "ElementSpacing = {}\n"
      "DimSize = {}\n"
      "ElementType = {}\n"
      "ElementDataFile = {}\n",
      stream_bytes, fmt::join(directions, " "), fmt::join(to_lps({0, 0, 0}), " "),
      fmt::join(spacing, " "), fmt::join(grid.size, " "), kMetaTypes.at(static_cast<size_t>(type)),
      data_file.empty() ? "LOCAL" : data_file);
}

}  // namespace dtunet::io
