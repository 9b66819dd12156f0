#include "io/centerlines/point_columns.hpp"

#include <algorithm>
#include <set>

#include "io/text/text.hpp"

namespace dtunet::io {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) { return std::ranges::count(words, word) > 0; }

/// The lower-case words of "PosX [mm]" or "branch_id".
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  unsigned char last = 0;
  for (const unsigned char letter : text) {
    const bool in_word = std::isalnum(letter) != 0 || letter >= 128;
    if (!in_word || (std::islower(last) != 0 && std::isupper(letter) != 0)) words.emplace_back();
    if (in_word) words.back() += static_cast<char>(std::tolower(letter));
    last = letter;
  }
  std::erase(words, "");
  return words;
}

/// A column's name, split into what it holds and what it says about its unit.
struct Heading {
  explicit Heading(std::string_view text) {
    for (const std::string& word : words_of(text)) {
      if (const std::optional<double> unit = millimetres_in(word)) {
        mm = unit;
      } else if (is_among(word, {"ras", "lps"})) {
        system = coordinates_named(word);
      } else if (is_among(word, {"voxel", "voxels", "vox", "pixel", "pixels", "px", "index"})) {
        system = Coordinates::voxels;
      } else if (!is_among(word, {"pos", "position", "coord", "coordinate", "world", "in"})) {
        subject += word;
      }
    }
  }

  std::string subject;
  std::optional<double> mm;
  std::optional<Coordinates> system;
};

struct Axes {
  std::array<std::string_view, 3> subjects;
  std::optional<Coordinates> system;
};

// Those of Slicer's and ParaView's tables are among them.
constexpr Axes kAxes[] = {{{"x", "y", "z"}, {}},
                          {{"l", "p", "s"}, Coordinates::lps},
                          {{"r", "a", "s"}, Coordinates::ras},
                          {{"points0", "points1", "points2"}, {}},
                          {{"i", "j", "k"}, Coordinates::voxels}};

class Header {
 public:
  explicit Header(const Row& row) : row_(row), headings_(row.fields.begin(), row.fields.end()) {}

  /// The column of the first of these subjects that has one. Millimetres win over voxels.
  std::optional<size_t> find(Words subjects) const {
    for (const std::string_view subject : subjects) {
      for (const bool voxels : {false, true}) {
        std::vector<size_t> found;
        for (size_t i = 0; i < headings_.size(); ++i) {
          if (headings_[i].subject == subject && is_in_voxels(i) == voxels) found.push_back(i);
        }
        if (found.size() > 1) {
          fail("the columns {} and {} mean the same; rename one", excerpt(row_.fields[found[0]]),
               excerpt(row_.fields[found[1]]));
        }
        if (!found.empty()) return found[0];
      }
    }
    return std::nullopt;
  }

  std::optional<PointColumns> with_axes(const Axes& axes) const {
    PointColumns columns;
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<size_t> column = find({axes.subjects[axis]});
      if (!column) return std::nullopt;
      const Heading& heading = headings_[*column];
      const std::optional<Coordinates> system = heading.system ? heading.system : axes.system;
      if (axis > 0 && system != columns.stated)
        fail("the axes name different coordinate systems; give all three the same");
      columns.stated = system;
      columns.axes[axis] = {*column, heading.mm.value_or(1)};
    }
    return columns;
  }

  void add_radius(PointColumns& columns) const {
    std::optional<size_t> column = find({"radius", "radii", "rad", "maximuminscribedsphereradius"});
    // Beside these, r is red, right or a polar coordinate.
    if (!column && !find({"g", "a", "theta", "phi"})) column = find({"r"});
    const double share = column ? 1 : 0.5;
    if (!column) column = find({"diameter", "diam", "diametermis"});
    if (!column) {
      for (size_t i = 0; i < headings_.size(); ++i) {
        const std::string& subject = headings_[i].subject;
        if (subject.find("radius") != subject.npos || subject.find("diam") != subject.npos)
          columns.passed_over = row_.fields[i];
      }
      return;
    }
    if (is_in_voxels(*column) && columns.stated != Coordinates::voxels)
      fail("{} is in voxels and the points are not; give both in one unit",
           excerpt(row_.fields[*column]));
    const std::optional<double> mm = headings_[*column].mm;
    columns.radius = {*column, share * mm.value_or(columns.axes[0].factor)};
    columns.radii_in_mm = mm.has_value();
  }

  /// The column that names or numbers things of one of these kinds.
  std::optional<size_t> naming(Words kinds) const {
    for (const std::string_view kind : kinds) {
      for (const char* ending : {"", "id", "ids", "no", "nr", "number", "name", "label"}) {
        if (const auto column = find({std::string(kind) + ending})) return column;
      }
    }
    return std::nullopt;
  }

 private:
  bool is_in_voxels(size_t column) const { return headings_[column].system == Coordinates::voxels; }

  const Row& row_;
  std::vector<Heading> headings_;
};

/// Whether a column names lines, which have several rows, and not points.
bool names_lines(std::span<const Row> rows, size_t column) {
  std::set<std::string_view> names;
  for (const Row& row : rows) {
    if (column >= row.fields.size() || row.fields[column].empty()) return false;
    names.insert(row.fields[column]);
  }
  return 2 * names.size() <= rows.size();
}

}  // namespace

std::optional<PointColumns> PointColumns::named_by(const Row& header, std::span<const Row> rows) {
  const Header names(header);
  for (const Axes& axes : kAxes) {
    std::optional<PointColumns> columns = names.with_axes(axes);
    if (!columns) continue;
    if (names.find({"parent", "parentid"}))
      fail("a table's parents are not read; save it as SWC: id, type, x, y, z, radius, parent");
    names.add_radius(*columns);
    columns->defined = names.find({"defined"});
    columns->segment = names.naming(
        {"segment", "seg", "branch", "line", "curve", "tube", "path", "centerline", "centreline"});
    if (columns->segment) return columns;
    columns->segment_is_guessed = true;
    const auto vessel = names.naming({"vessel"});
    if (const auto id = vessel ? vessel : names.find({"id", "label", "name"});
        id && names_lines(rows, *id))
      columns->segment = id;
    return columns;
  }
  return std::nullopt;
}

}  // namespace dtunet::io
