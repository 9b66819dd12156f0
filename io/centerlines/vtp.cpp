#include "io/centerlines/vtp.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "io/centerlines/formats.hpp"
#include "io/centerlines/jumps.hpp"
#include "io/centerlines/network.hpp"
#include "io/centerlines/vtk_arrays.hpp"
#include "io/limits.hpp"
#include "io/text/text.hpp"

namespace dtunet::io {
namespace {

using Node = pugi::xml_node;

/// pugixml would leave a > in an attribute, where VTK takes it for the start of the array's data.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const bool is_markup = std::string_view("<>&\"").find(letter) != std::string_view::npos;
    text += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return text;
}

template <class Values>
Node add_array(Node parent, const char* type, const std::string& name, const Values& values) {
  Node array = parent.append_child("DataArray");
  array.append_attribute("type") = type;
  array.append_attribute("Name") = escaped(name).c_str();
  set_vtk_contents(array, std::as_bytes(std::span(values)));
  return array;
}

Node add_values(Node parent, const std::string& name, const std::vector<double>& values) {
  return add_array(parent, "Float64", name, values);
}

Node add_values(Node parent, const std::string& name, const std::vector<std::string>& values) {
  std::string all;
  for (const std::string& value : values) all += value.substr(0, value.find('\0')) + '\0';
  Node array = add_array(parent, "String", name, all);
  array.set_name("Array");
  return array;
}

void add_cells(Node lines, const std::vector<std::vector<size_t>>& paths) {
  std::vector<int64_t> connectivity;
  std::vector<int64_t> offsets;
  for (const std::vector<size_t>& path : paths) {
    if (path.empty()) fail("a line has no point; leave it out");
    connectivity.insert(connectivity.end(), path.begin(), path.end());
    if (path.size() == 1) connectivity.push_back(path[0]);  // VTK refuses a line of one point
    offsets.push_back(connectivity.size());
  }
  add_array(lines, "Int64", "connectivity", connectivity);
  add_array(lines, "Int64", "offsets", offsets);
}

/// A count, or an index that is less than `limit`.
size_t index_below(double limit, double value, const char* what) {
  if (!(value >= 0 && value < limit) || value != std::floor(value))
    fail("{} has the impossible value {}; export the file again", what, value);
  return static_cast<size_t>(value);
}

/// Compressed arrays may be a thousand times their size, and pieces may share them, so the counts
/// of all pieces are held to the limit before anything is decoded.
class Total {
 public:
  size_t add(double count, const char* what) {
    if (sum_ += count; sum_ > limits::kPoints)
      fail("{} comes to {}, and the limit is {}; split the file", what, sum_, limits::kPoints);
    return index_below(limits::kPoints + 1, count, what);
  }
  size_t add(Node piece, const char* attribute) {
    return add(piece.attribute(attribute).as_double(), attribute);
  }

 private:
  double sum_ = 0;
};

struct Totals {
  Total points;
  Total cells;
  Total connectivity;
};

Node array_in(Node piece, const char* parent, const char* name = nullptr) {
  const Node all = piece.child(parent);
  const Node array =
      name == nullptr ? all.child("DataArray") : all.find_child_by_attribute("Name", name);
  if (!array)
    fail("{} lacks its {} array; export the file again", parent, name == nullptr ? "data" : name);
  return array;
}

Node radius_array(Node data) {
  for (const std::string_view name :
       {"radius", "maximuminscribedsphereradius", "tuberadius", "radius_mm", "radii"}) {
    for (const Node array : data) {
      if (lower_case(array.attribute("Name").value()) == name) return array;
    }
  }
  return {};
}

/// One for each line, or none. Cells are counted from the vertices on.
std::vector<double> radii_of_lines(const VtkFile& file, Node piece, size_t lines, Totals& totals) {
  const Node array = radius_array(piece.child("CellData"));
  if (!array) return {};
  const size_t before = totals.cells.add(piece, "NumberOfVerts");
  const size_t after =
      totals.cells.add(piece, "NumberOfPolys") + totals.cells.add(piece, "NumberOfStrips");
  const std::vector<double> all = file.numbers(array, before + lines + after);
  return {all.begin() + before, all.end() - after};
}

std::vector<Polyline> lines_of(const VtkFile& file, Node piece, Totals& totals) {
  const size_t points = totals.points.add(piece, "NumberOfPoints");
  const size_t cells = totals.cells.add(piece, "NumberOfLines");
  if (cells == 0 && points == 0) return {};
  if (cells == 0) fail("holds points or a surface but no lines; give the file of the centerlines");

  const std::vector<double> xyz = file.numbers(array_in(piece, "Points"), 3 * points);
  const Node radius = radius_array(piece.child("PointData"));
  const std::vector<double> radii =
      radius ? file.numbers(radius, points) : std::vector<double>(points);
  const std::vector<double> line_radii =
      radius ? std::vector<double>() : radii_of_lines(file, piece, cells, totals);
  const std::vector<double> offsets = file.numbers(array_in(piece, "Lines", "offsets"), cells);
  if (!std::ranges::is_sorted(offsets))
    fail("the offsets of Lines go backwards; export the file again");
  const std::vector<double> connectivity = file.numbers(
      array_in(piece, "Lines", "connectivity"), totals.connectivity.add(offsets.back(), "offsets"));

  std::vector<Polyline> lines;
  size_t next = 0;
  for (const double offset : offsets) {
    Polyline& line = lines.emplace_back();
    for (const size_t end = index_below(connectivity.size() + 1, offset, "offsets"); next < end;
         ++next) {
      const size_t i = index_below(points, connectivity[next], "connectivity");
      about(fmt::format("point {}", i), [&] {
        line.points.push_back(checked_point({xyz[3 * i], xyz[3 * i + 1], xyz[3 * i + 2]}));
        line.radii_mm.push_back(
            checked_radius(line_radii.empty() ? radii[i] : line_radii[lines.size() - 1]));
      });
    }
  }
  return lines;
}

void add_lines(const std::vector<Polyline>& lines, StoredLines& stored) {
  // Some programs write each link as a cell of its own.
  const auto is_link = [](const Polyline& line) { return line.points.size() == 2; };
  if (std::ranges::all_of(lines, is_link)) {
    std::ranges::move(Welded(lines).network.lines(), std::back_inserter(stored.lines));
  } else {
    for (const Polyline& line : lines) add_curve(line, stored);
  }
}

}  // namespace

StoredLines parse_vtp(std::string_view text) {
  if (text.starts_with("# vtk DataFile"))
    fail("is a legacy VTK file, which is not read; save it as XML poly data, with ParaView");
  const VtkFile file(text);
  const Node data = file.root().child("PolyData");
  if (!data) fail("holds no PolyData; export it as VTK XML poly data");
  StoredLines stored;
  if (const Node space = data.child("FieldData").find_child_by_attribute("Name", "SPACE"))
    stored.stated = coordinates_named(file.first_string(space));
  Totals totals;
  for (const Node piece : data.children("Piece")) add_lines(lines_of(file, piece, totals), stored);
  return stored;
}

Bytes encode_vtp(const std::vector<Polyline>& lines, const std::vector<LineValues>& values) {
  const auto [network, paths] = Welded(lines);
  pugi::xml_document document;
  Node root = document.append_child("VTKFile");
  root.append_attribute("type") = "PolyData";
  root.append_attribute("version") = "1.0";
  root.append_attribute("byte_order") = "LittleEndian";
  root.append_attribute("header_type") = "UInt64";
  Node data = root.append_child("PolyData");
  // Without this field, 3D Slicer takes the points for LPS.
  add_values(data.append_child("FieldData"), "SPACE", std::vector<std::string>{"RAS"})
      .append_attribute("NumberOfTuples") = 1;

  Node piece = data.append_child("Piece");
  piece.append_attribute("NumberOfPoints") = network.points.size();
  piece.append_attribute("NumberOfLines") = lines.size();
  if (std::ranges::any_of(network.radii, [](double mm) { return mm > 0; })) {
    Node of_points = piece.append_child("PointData");
    of_points.append_attribute("Scalars") = "Radius";
    add_values(of_points, "Radius", network.radii);
  }
  const Node of_lines = piece.append_child("CellData");
  for (const LineValues& column : values) {
    const auto add = [&](const auto& each) {
      if (each.size() != lines.size())
        fail("{} has {} values for {} lines; give one a line", column.name, each.size(),
             lines.size());
      add_values(of_lines, column.name, each);
    };
    std::visit(add, column.values);
  }
  add_array(piece.append_child("Points"), "Float64", "Points", network.points)
      .append_attribute("NumberOfComponents") = 3;
  add_cells(piece.append_child("Lines"), paths);

  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_escapes);
  return joined({bytes_of(text.view())});
}

}  // namespace dtunet::io
