#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "io/centerlines/formats.hpp"
#include "io/text/csv.hpp"

// TubeTK's tubes: a MetaIO scene, placed as ITK places it.
namespace dtunet::io {
namespace {

/// Where a point's row has its values.
struct Columns {
  explicit Columns(const std::vector<std::string>& names) {
    const auto find = [&](std::initializer_list<std::string_view> known) {
      const auto found = std::ranges::find_first_of(names, known);
      return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
    };
    position = {find({"x"}), find({"y"}), find({"z"})};
    radius = find({"r", "s", "radius"});
  }

  std::array<std::optional<size_t>, 3> position;
  std::optional<size_t> radius;
};

/// A tube, or a group or other object that may be the parent of tubes.
struct Object {
  int64_t line = 0;
  bool is_tube = false;
  bool is_group = false;
  int64_t id = -1;
  int64_t parent = -1;
  Affine to_parent{};
  Point spacing{1, 1, 1};  // scales the object's own points, and not its children
  Columns columns{{"x", "y", "z", "r"}};
  int64_t count = 0;
  Polyline tube{};
};

void set_field(Object& object, const std::string& key, const Row& value) {
  if (key == "ndims" && value.number(0) != 3)
    fail("NDims is not 3; give tubes in three dimensions");
  if (key == "binarydata" && object.is_tube && !value.fields.empty() &&
      lower_case(value.fields[0]) == "true")
    fail("the points are binary; save the tubes as text");
  if (key == "id") object.id = value.whole_number(0);
  if (key == "parentid") object.parent = value.whole_number(0);
  if (key == "npoints") object.count = value.whole_number(0);
  if (key == "pointdim") object.columns = Columns(value.fields);
  if (key == "elementspacing") object.spacing = {value.number(0), value.number(1), value.number(2)};
  if (key == "offset" || key == "position" || key == "origin") {
    for (int row = 0; row < 3; ++row) object.to_parent.rows[row][3] = value.number(row);
  }
  // Row by row, unlike a MetaImage's. The offset holds the centre of rotation already.
  if (key == "transformmatrix" || key == "orientation" || key == "rotation") {
    for (int i = 0; i < 9; ++i) object.to_parent.rows[i / 3][i % 3] = value.number(i);
  }
}

void add_point(Object& object, const Row& row) {
  const auto& [position, radius] = object.columns;
  Point point{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<size_t> column = position[axis];
    if (!column) fail("the PointDim of its tube lacks x, y or z; correct it");
    point[axis] = row.number(*column) * object.spacing[axis];
  }
  object.tube.points.push_back(checked_point(point));
  object.tube.radii_mm.push_back(
      radius ? checked_radius(row.number(*radius) * std::abs(object.spacing[0])) : 0);
}

std::vector<Object> objects_of(std::string_view text) {
  std::vector<Object> objects;
  for (TextLines lines(text); !lines.at_end();) {
    const std::string_view line = lines.next();
    if (line.empty() || line.starts_with('#')) continue;
    on_line(lines.number(), [&] {
      const size_t equals = line.find('=');
      const std::string key = equals == line.npos ? "" : keyword_of(line.substr(0, equals));
      const std::string value = lower_case(line.substr(equals + 1));
      if (key == "objecttype")
        objects.push_back(
            {lines.number(), keyword_of(value) == "tube", keyword_of(value) == "group"});
      if (objects.empty()) return;
      const Row row{lines.number(), words_in(value)};
      if (!key.empty()) return set_field(objects.back(), key, row);
      if (objects.back().is_tube) add_point(objects.back(), row);
    });
  }
  if (objects.empty()) fail("has no ObjectType; check that it is a file of TubeTK or ITK");
  return objects;
}

/// For each object, the map through all its ancestors.
std::vector<Affine> maps_to_world(const std::vector<Object>& objects) {
  std::multimap<int64_t, size_t> indices;
  for (size_t i = 0; i < objects.size(); ++i) indices.emplace(objects[i].id, i);
  std::vector<std::vector<size_t>> children(objects.size());
  std::vector<Affine> maps(objects.size());
  std::vector<size_t> pending;
  // In ITK a group that opens the scene holds every object that names no parent.
  const size_t first = objects.size() > 1 && !objects[0].is_tube && !objects[0].is_group ? 1 : 0;
  for (size_t i = 0; i < objects.size(); ++i) {
    const Object& object = objects[i];
    maps[i] = object.to_parent;
    if (object.parent < 0) {
      (i > first && objects[first].is_group ? children[first] : pending).push_back(i);
    } else if (const size_t count = indices.count(object.parent); count != 1) {
      fail("line {}: {} objects have this one's ParentID, {}, as their ID; exactly one must",
           object.line, count, object.parent);
    } else {
      children[indices.find(object.parent)->second].push_back(i);
    }
  }
  while (!pending.empty()) {
    const size_t parent = pending.back();
    pending.pop_back();
    for (const size_t child : std::exchange(children[parent], {})) {
      maps[child] = maps[parent] * maps[child];
      pending.push_back(child);
    }
  }
  for (const std::vector<size_t>& unreached : children) {
    if (!unreached.empty())
      fail("line {}: this object's parents form a cycle; correct a ParentID",
           objects[unreached[0]].line);
  }
  return maps;
}

}  // namespace

StoredLines parse_tre(std::string_view text) {
  std::vector<Object> objects = objects_of(text);
  const std::vector<Affine> maps = maps_to_world(objects);
  StoredLines stored{{}, Coordinates::lps};
  for (size_t i = 0; i < objects.size(); ++i) {
    if (!objects[i].is_tube) continue;
    Polyline& tube = objects[i].tube;
    on_line(objects[i].line, [&] {
      if (std::ssize(tube.points) != objects[i].count)
        fail("this tube has {} points, and its NPoints is {}; copy or export the file again",
             tube.points.size(), objects[i].count);
      const Point scales = Grid{{}, maps[i]}.spacing();
      for (Point& point : tube.points) point = checked_point(maps[i](point));
      for (double& radius : tube.radii_mm)
        radius = checked_radius(radius * (scales[0] + scales[1] + scales[2]) / 3);
    });
    stored.lines.push_back(std::move(tube));
  }
  return stored;
}

}  // namespace dtunet::io
