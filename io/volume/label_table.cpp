#include "io/volume/label_table.hpp"

#include <algorithm>

#include "io/limits.hpp"
#include "io/text/csv.hpp"

namespace dtunet::io {
namespace {

bool starts_with_label(const Row& row) { return number_in(row.fields[0]).has_value(); }

std::vector<NamedLabel> labels_in(std::span<const Row> rows) {
  if (std::ssize(rows) > limits::kLabels)
    fail("has more than {} labels; keep those of the label volume", limits::kLabels);
  std::vector<NamedLabel> labels;
  for (const Row& row : rows) {
    on_line(row.line, [&] {
      const std::vector<std::string> words = words_in(row.fields.size() > 1 ? row.fields[1] : "");
      if (words.empty())
        fail("is not a label and a name, parted as on the other lines; correct it");
      std::string name = words[0];
      for (const std::string& word : std::span(words).subspan(1)) name += ' ' + word;
      labels.push_back({row.whole_number(0), name});
    });
  }
  return labels;
}

}  // namespace

std::vector<NamedLabel> read_label_table(const std::filesystem::path& path) {
  return read_text(path, limits::kLabelTableBytes, [](std::string_view text) {
    // Names hold spaces and numbers, so the count of numbers would not tell the separator.
    for (const char separator : {'\t', ';', ',', '|'}) {
      const std::vector<Row> rows = Table(text, separator).rows;
      const std::span listed(std::ranges::find_if(rows, starts_with_label), rows.end());
      if (std::ranges::any_of(listed, [](const Row& row) { return row.fields.size() > 1; }))
        return labels_in(listed);
    }
    fail("names no label; write lines of a label, a tab and a name, in that order");
  });
}

}  // namespace dtunet::io
