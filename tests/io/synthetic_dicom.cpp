#include "tests/io/synthetic_dicom.hpp"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "tests/io/test_files.hpp"

namespace dtunet::test {
namespace {

constexpr double kIntercept = -1024;

/// Value representation and value, by tag.
using Elements = std::map<uint32_t, std::pair<std::string, std::string>>;

std::string u16(uint32_t value) { return raw_bytes<uint16_t>({static_cast<uint16_t>(value)}); }
std::string u32(size_t value) { return raw_bytes<uint32_t>({static_cast<uint32_t>(value)}); }

/// Explicit VR, little endian.
std::string encoded(const Elements& elements) {
  std::string bytes;
  for (auto [tag, element] : elements) {
    auto& [kind, value] = element;
    if (value.size() % 2 != 0) value += kind == "UI" ? '\0' : ' ';
    const bool is_long = kind == "OB" || kind == "OW" || kind == "SQ";
    bytes += fmt::format("{}{}{}{}{}", u16(tag >> 16), u16(tag), kind,
                         is_long ? u16(0) + u32(value.size()) : u16(value.size()), value);
  }
  return bytes;
}

std::string item(const Elements& elements) {
  const std::string bytes = encoded(elements);
  return u16(0xFFFE) + u16(0xE000) + u32(bytes.size()) + bytes;
}

std::string decimals(const io::Point& point) {
  return fmt::format("{:.6f}", fmt::join(point, "\\"));
}

io::Point place(const SyntheticDicom& s, double slice_mm, int column = 0, int row = 0) {
  io::Point point = s.origin;
  for (int axis = 0; axis < 3; ++axis) {
    point[axis] += slice_mm * s.table[axis] + column * s.column_mm * s.across[axis] +
                   row * s.row_mm * s.down[axis];
  }
  return point;
}

std::string pixels(const SyntheticDicom& s, double slice_mm) {
  std::string bytes;
  for (int row = 0; row < s.rows; ++row) {
    for (int column = 0; column < s.columns; ++column)
      bytes += u16(std::lround(10 * (s.value(place(s, slice_mm, column, row)) - kIntercept)));
  }
  return bytes;
}

Elements position(const SyntheticDicom& s, double slice_mm) {
  return {{0x00200032, {"DS", decimals(place(s, slice_mm))}}};
}

Elements orientation(const SyntheticDicom& s) {
  return {{0x00200037, {"DS", decimals(s.across) + "\\" + decimals(s.down)}}};
}

Elements measures(const SyntheticDicom& s) {
  return {{0x00180050, {"DS", "1"}},
          {0x00280030, {"DS", fmt::format("{}\\{}", s.row_mm, s.column_mm)}}};
}

Elements rescaling() {
  return {{0x00281052, {"DS", fmt::format("{}", kIntercept)}}, {0x00281053, {"DS", "0.1"}}};
}

void write(const SyntheticDicom& s, const std::filesystem::path& file, int number,
           bool is_multi_frame, Elements elements) {
  const std::string kind = fmt::format("1.2.840.10008.5.1.4.1.1.{}{}", s.modality == "MR" ? 4 : 2,
                                       is_multi_frame ? ".1" : "");
  const std::string series = fmt::format("{}.{}", s.study, s.series);
  const std::string instance = fmt::format("{}.{}", series, number);
  elements.insert({{0x00080008, {"CS", "ORIGINAL\\PRIMARY\\AXIAL"}},
                   {0x00080016, {"UI", kind}},
                   {0x00080018, {"UI", instance}},
                   {0x00080060, {"CS", s.modality}},
                   {0x0008103E, {"LO", "Secret"}},
                   {0x00100010, {"PN", "Secret"}},
                   {0x00100020, {"LO", "Secret"}},
                   {0x00181030, {"LO", "Secret"}},
                   {0x0020000D, {"UI", s.study}},
                   {0x0020000E, {"UI", series}},
                   {0x00200011, {"IS", std::to_string(s.series)}},
                   {0x00200013, {"IS", std::to_string(number)}},
                   {0x00204000, {"LT", "Secret"}},
                   {0x00280002, {"US", u16(1)}},
                   {0x00280004, {"CS", "MONOCHROME2"}},
                   {0x00280010, {"US", u16(s.rows)}},
                   {0x00280011, {"US", u16(s.columns)}},
                   {0x00280100, {"US", u16(16)}},
                   {0x00280101, {"US", u16(16)}},
                   {0x00280102, {"US", u16(15)}},
                   {0x00280103, {"US", u16(1)}}});
  const std::string meta = encoded({{0x00020001, {"OB", u16(0x100)}},
                                    {0x00020002, {"UI", kind}},
                                    {0x00020003, {"UI", instance}},
                                    {0x00020010, {"UI", "1.2.840.10008.1.2.1"}}});
  write_file(file, fmt::format("{}DICM{}{}{}", std::string(128, '\0'),
                               encoded({{0x00020000, {"UL", u32(meta.size())}}}), meta,
                               encoded(elements)));
}

}  // namespace

void SyntheticDicom::write_slices(const std::filesystem::path& folder) const {
  int number = 0;
  for (const double mm : slices_mm) {
    Elements elements{{0x7FE00010, {"OW", pixels(*this, mm)}}};
    for (const Elements& part :
         {position(*this, mm), orientation(*this), measures(*this), rescaling()})
      elements.insert(part.begin(), part.end());
    ++number;
    write(*this, folder / std::to_string(number), number, false, elements);
  }
}

void SyntheticDicom::write_multi_frame(const std::filesystem::path& file) const {
  std::string frames;
  std::string all_pixels;
  for (const double mm : slices_mm) {
    frames += item({{0x00209113, {"SQ", item(position(*this, mm))}}});
    all_pixels += pixels(*this, mm);
  }
  const std::string shared = item({{0x00209116, {"SQ", item(orientation(*this))}},
                                   {0x00289110, {"SQ", item(measures(*this))}},
                                   {0x00289145, {"SQ", item(rescaling())}}});
  write(*this, file, 1, true,
        {{0x00280008, {"IS", std::to_string(slices_mm.size())}},
         {0x52009229, {"SQ", shared}},
         {0x52009230, {"SQ", frames}},
         {0x7FE00010, {"OW", all_pixels}}});
}

}  // namespace dtunet::test
