#include <algorithm>
#include <map>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "io/centerlines/loose_points.hpp"
#include "io/centerlines/point_columns.hpp"

namespace dtunet::io {
namespace {

/// Decimal commas between commas would shift the columns, and so would R's names of rows.
void refuse_wider(std::span<const Row> rows, const Row& header) {
  for (const Row& row : rows) {
    if (row.fields.size() > header.fields.size()) {
      fail("line {}: has {} fields, and the header {}; name every column, and quote decimal commas",
           row.line, row.fields.size(), header.fields.size());
    }
  }
}

/// Finds the header among the titles above the points, or else in a comment, where NumPy puts it.
/// `rows` starts at the first sound point, and grows by any damaged ones below the header.
PointColumns columns_of(const Table& table, std::span<const Row>& rows,
                        std::vector<std::string>& warnings) {
  const std::span all(table.rows);
  const std::span above = all.first(all.size() - rows.size());
  for (auto row = all.begin(); row != rows.begin(); ++row) {
    if (const auto columns =
            on_line(row->line, [&] { return PointColumns::named_by(*row, rows); })) {
      rows = {std::ranges::find_if(row + 1, all.end(), &Row::numbers), all.end()};
      refuse_wider(rows, *row);
      for (++row; row != rows.begin(); ++row)
        warnings.push_back(fmt::format("line {} holds no number, and is left out", row->line));
      return *columns;
    }
  }
  if (rows.empty()) fail("no line has three numbers; give a table with the columns x, y and z");
  for (const std::string& comment : table.comments) {
    Row header;
    const bool spaced = comment.find_first_of(",;\t") == std::string::npos;
    boost::split(header.fields, comment, boost::is_any_of(spaced ? " " : ",;\t"),
                 spaced ? boost::token_compress_on : boost::token_compress_off);
    if (header.fields.size() != rows.front().fields.size()) continue;
    if (const auto columns = PointColumns::named_by(header, rows)) return *columns;
  }
  if (!above.empty() && above.back().fields.size() >= 3) {
    fail("line {}: {} does not name the columns x, y and z; rename them, or put a # before a title",
         above.back().line, excerpt(fmt::to_string(fmt::join(above.back().fields, " "))));
  }
  for (const Row& row : rows) {
    if (row.fields.size() != rows.front().fields.size()) {
      fail("line {}: has {} fields, and line {} has {}; correct it", row.line, row.fields.size(),
           rows.front().line, rows.front().fields.size());
    }
  }
  return PointColumns::evident_in(rows, warnings);
}

std::string_view field_of(const Row& row, std::optional<size_t> column) {
  return column && *column < row.fields.size() ? row.fields[*column] : std::string_view();
}

void add_point(const Row& row, const PointColumns& columns, Polyline& line) {
  const auto length = [&](const PointColumns::Length& at) {
    return row.number(at.column) * at.factor;
  };
  const auto& [x, y, z] = columns.axes;
  line.points.push_back(checked_point({length(x), length(y), length(z)}));
  const bool has_radius = columns.radius && !field_of(row, columns.radius->column).empty();
  line.radii_mm.push_back(has_radius ? checked_radius(length(*columns.radius)) : 0);
}

}  // namespace

StoredLines parse_point_table(std::string_view text) {
  const Table table(text);
  const auto is_point = [](const Row& row) { return row.numbers() >= 3; };
  std::span<const Row> rows(std::ranges::find_if(table.rows, is_point), table.rows.end());
  StoredLines stored;
  const PointColumns columns = columns_of(table, rows, stored.warnings);
  stored.stated = columns.stated;
  stored.radii_in_mm = columns.radii_in_mm;

  std::vector<Polyline> segments;
  std::map<std::string_view, size_t> indices;
  for (const Row& row : rows) {
    on_line(row.line, [&] {
      const std::string_view name = field_of(row, columns.segment);
      if (columns.segment && name.empty()) fail("names no segment; fill it in on every line");
      const auto [segment, is_new] = indices.emplace(name, segments.size());
      if (is_new) segments.emplace_back();
      add_point(row, columns, segments[segment->second]);
    });
  }
  if (columns.segment && !columns.segment_is_guessed) {
    if (std::ranges::any_of(segments, seems_unordered))
      stored.warnings.emplace_back(
          "a segment's points jump about, and are linked as listed; sort them along the vessel, or "
          "remove the segment column");
    stored.lines = std::move(segments);
  } else {
    const size_t most_warnings = stored.warnings.size() + 1;
    for (const Polyline& points : segments) add_loose_points(points, stored);
    stored.warnings.resize(std::min(stored.warnings.size(), most_warnings));
  }
  return stored;
}

std::string point_table_text(const std::vector<Polyline>& lines) {
  std::string text = "segment,x_ras_mm,y_ras_mm,z_ras_mm,radius_mm\n";
  for (size_t line = 0; line < lines.size(); ++line) {
    const auto& [points, radii] = lines[line];
    for (size_t i = 0; i < points.size(); ++i) {
      text += fmt::format("{},{},{}\n", line + 1, fmt::join(points[i], ","),
                          radii.empty() ? "" : fmt::to_string(radii.at(i)));
    }
  }
  return text;
}

}  // namespace dtunet::io
