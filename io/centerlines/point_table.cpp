#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "io/centerlines/jumps.hpp"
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
    if (row.fields.size() != 3) {
      fail("line {}: has {} fields, and no header names them; add a header such as x,y,z,radius",
           row.line, row.fields.size());
    }
  }
  return {{{{0}, {1}, {2}}}};
}

std::string_view field_of(const Row& row, std::optional<size_t> column) {
  return column && *column < row.fields.size() ? row.fields[*column] : std::string_view();
}

/// As spreadsheets, R and people leave a value out.
bool is_blank(std::string_view field) {
  const std::string word = keyword_of(field);
  return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "-";
}

void add_point(const Row& row, const PointColumns& columns, Polyline& line) {
  const auto length = [&](const PointColumns::Length& at) {
    return row.number(at.column) * at.factor;
  };
  const auto& [x, y, z] = columns.axes;
  line.points.push_back(checked_point({length(x), length(y), length(z)}));
  const bool has_radius = columns.radius && !is_blank(field_of(row, columns.radius->column));
  line.radii_mm.push_back(has_radius && row.number(columns.radius->column) != -1
                              ? checked_radius(length(*columns.radius))
                              : 0);
}

/// By its name, or because it is the last of many rows and holds their sums.
bool is_total(const Row& row, std::span<const Row> rows, const PointColumns& columns) {
  static const std::set<std::string> kNames{"total",   "totals", "subtotal", "grandtotal",
                                            "average", "mean",   "sum"};
  const std::string first = keyword_of(row.fields[0]);
  if (kNames.contains(first.substr(0, first.find(':'))) ||
      kNames.contains(keyword_of(field_of(row, columns.segment))))
    return true;
  constexpr size_t kFewestToTell = 6;
  if (&row != &rows.back() || rows.size() < kFewestToTell) return false;
  return std::ranges::all_of(columns.axes, [&](const PointColumns::Length& axis) {
    const auto value = [&](const Row& one) {
      return number_in(field_of(one, axis.column)).value_or(NAN);
    };
    double sum = 0;
    for (const Row& above : rows.first(rows.size() - 1)) sum += value(above);
    return sum != 0 && std::abs(sum - value(row)) <= 0.002 * std::abs(sum);
  });
}

/// People do not type a name alike each time.
std::string segment_named(std::string_view field) {
  return lower_case(fmt::to_string(fmt::join(words_in(field), " ")));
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
  if (!columns.passed_over.empty()) {
    stored.warnings.push_back(
        fmt::format("its column {} is not read; if it is the vessel's, call it radius or diameter",
                    excerpt(columns.passed_over)));
  }

  std::vector<Polyline> segments;
  std::map<std::string, size_t> indices;
  for (const Row& row : rows) {
    on_line(row.line, [&] {
      if (is_total(row, rows, columns))
        return stored.warnings.push_back(
            fmt::format("line {} is a total, and is left out", row.line));
      const std::string defined = keyword_of(field_of(row, columns.defined));
      if (number_in(defined) == 0 || defined == "false") return;
      const std::string name = segment_named(field_of(row, columns.segment));
      if (columns.segment && name.empty()) fail("names no segment; fill it in on every line");
      const auto [segment, is_new] = indices.emplace(name, segments.size());
      if (is_new) segments.emplace_back();
      add_point(row, columns, segments[segment->second]);
    });
  }
  const bool are_curves = columns.segment && !columns.segment_is_guessed;
  for (const Polyline& points : segments)
    (are_curves ? add_curve : add_loose_points)(points, stored);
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
