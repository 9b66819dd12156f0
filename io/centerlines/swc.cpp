#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "io/centerlines/formats.hpp"
#include "io/centerlines/network.hpp"
#include "io/text/csv.hpp"

namespace dtunet::io {
namespace {

constexpr size_t kRoot = SIZE_MAX;
constexpr size_t kColumns = 7;  // id, type, x, y, z, radius, parent
constexpr std::string_view kSpace = "SPACE=";

/// Those of a comment such as "OFFSET 1 2 3". Nothing if there is none; prose does not count.
std::optional<Point> numbers_after(std::string_view key, const Table& table) {
  for (const std::string& comment : table.comments) {
    if (!lower_case(comment).starts_with(key)) continue;
    const size_t start = comment.find_first_not_of(" \t,;|:=\"", key.size());
    if (start == std::string::npos) continue;
    const std::vector<Row> rows = Table(std::string_view(comment).substr(start)).rows;
    if (rows.empty() || !number_in(rows[0].fields[0])) continue;
    return about(excerpt(comment), [&] {
      return checked_point({rows[0].number(0), rows[0].number(1), rows[0].number(2)});
    });
  }
  return std::nullopt;
}

void refuse_cycles(const std::vector<size_t>& parents, std::span<const Row> rows) {
  std::vector<size_t> reached_from(parents.size(), kRoot);
  for (size_t start = 0; start < parents.size(); ++start) {
    size_t node = start;
    for (; node != kRoot && reached_from[node] == kRoot; node = parents[node])
      reached_from[node] = start;
    if (node != kRoot && reached_from[node] == start) {
      fail("line {}: point {} is its own ancestor; give one point of the cycle the parent -1",
           rows[node].line, rows[node].fields[0]);
    }
  }
}

/// Numbers the points as a walk from each tree's root meets them, so that parents come first.
class ForestWriter {
 public:
  explicit ForestWriter(const Network& network)
      : network_(network),
        at_(network.links_at()),
        ids_(at_.size()),
        walked_(network.links.size()) {
    // A tree is rooted at an end if it has one.
    for (const bool ends_only : {true, false}) {
      for (size_t point = 0; point < at_.size(); ++point) {
        if (ids_[point] == 0 && (!ends_only || at_[point].size() < 2)) add_tree(point);
      }
    }
  }

  std::string text() const {
    return fmt::format(
        "# Vessel centerlines in millimetres. A radius of 0 is unknown.\n# {}RAS\n"
        "{}# id type x y z radius parent\n{}",
        kSpace, cuts_, rows_);
  }

 private:
  int64_t add_row(size_t point, int64_t parent) {
    fmt::format_to(std::back_inserter(rows_), "{} 0 {} {} {}\n", ++count_,
                   fmt::join(network_.points[point], " "), network_.radii[point], parent);
    return count_;
  }

  void add_tree(size_t root) {
    std::vector<std::pair<size_t, int64_t>> pending{{root, -1}};
    while (!pending.empty()) {
      const auto [point, parent] = pending.back();
      pending.pop_back();
      const int64_t id = add_row(point, parent);
      if (ids_[point] != 0) {
        cuts_ += fmt::format("# A loop is cut: point {} repeats point {}.\n", id, ids_[point]);
        continue;
      }
      ids_[point] = id;
      for (const size_t link : at_[point]) {
        if (!walked_[link]) pending.emplace_back(network_.across(link, point), id);
        walked_[link] = true;
      }
    }
  }

  const Network& network_;
  std::vector<std::vector<size_t>> at_;
  std::vector<int64_t> ids_;  // 0 until the point is written
  std::vector<bool> walked_;
  int64_t count_ = 0;
  std::string cuts_;
  std::string rows_;
};

}  // namespace

StoredLines parse_swc(std::string_view text) {
  const Table table(text);
  const auto is_point = [](const Row& row) { return row.numbers() >= 3; };
  const std::span rows(std::ranges::find_if(table.rows, is_point), table.rows.end());
  if (rows.empty() && !table.rows.empty())
    fail("no line has the numbers id, type, x, y, z, radius and parent; check that it is SWC");

  const Point offset = numbers_after("offset", table).value_or(Point{});
  Network network;
  std::unordered_map<int64_t, size_t> indices;
  for (const Row& row : rows) {
    on_line(row.line, [&] {
      if (row.fields.size() < kColumns)
        fail("has {} fields; SWC needs id, type, x, y, z, radius and parent", row.fields.size());
      if (const auto [other, is_new] = indices.emplace(row.whole_number(0), indices.size());
          !is_new)
        fail("line {} has the id {} too; give each point its own", rows[other->second].line,
             other->first);
      network.points.push_back(checked_point(
          {row.number(2) + offset[0], row.number(3) + offset[1], row.number(4) + offset[2]}));
      network.radii.push_back(checked_radius(row.number(5)));
    });
  }

  std::vector<size_t> parents(rows.size(), kRoot);
  for (size_t point = 0; point < rows.size(); ++point) {
    on_line(rows[point].line, [&] {
      const int64_t parent = rows[point].whole_number(6);
      if (const auto found = indices.find(parent); found != indices.end()) {
        parents[point] = found->second;
        network.links.push_back({found->second, point});
      } else if (parent > 0) {  // some programs mark a root with 0
        fail("the parent {} is no point of the file; add it, or write -1 for a root", parent);
      }
    });
  }
  refuse_cycles(parents, rows);

  StoredLines stored{network.lines()};
  for (const std::string& comment : table.comments) {
    if (const std::string words = keyword_of(comment); words.starts_with("space="))
      stored.stated = coordinates_named(words.substr(kSpace.size(), 3));
  }
  // Writers put the voxel size there whether or not they have applied it.
  if (const auto scale = numbers_after("scale", table); scale && *scale != Point{1, 1, 1}) {
    stored.unclear_system = fmt::format(
        "its SCALE is {}, so its points may be voxel indices or millimetres; add --coordinates "
        "voxels, ras or lps",
        fmt::join(*scale, " "));
  }
  return stored;
}

std::string swc_text(const std::vector<Polyline>& lines) {
  return ForestWriter(Welded(lines).network).text();
}

}  // namespace dtunet::io
