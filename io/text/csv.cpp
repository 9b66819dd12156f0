#include "io/text/csv.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace dtunet::io {
namespace {

/// Reads rows off the front of a text. A space as the separator stands for any run of blanks.
class RowReader {
 public:
  RowReader(std::string_view text, char separator)
      : rest_(text),
        separator_(separator),
        stops_{separator, '\n', '\r', separator == ' ' ? '\t' : '\n'} {}

  bool done() const { return rest_.empty(); }

  /// The next line, if it is a comment.
  std::optional<std::string> comment() {
    const size_t start = rest_.find_first_not_of(" \t\"");
    if (start == std::string_view::npos || rest_[start] != '#') return std::nullopt;
    rest_.remove_prefix(start + 1);
    std::string text(trimmed(take(rest_.find_first_of("\r\n"))));
    end_line();
    return text;
  }

  Row row() {
    Row row{line_, {}};
    do {
      row.fields.push_back(field());
    } while (skip(separator_) || (separator_ == ' ' && skip('\t')));
    end_line();
    while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
    return row;
  }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(char letter) { return rest_.starts_with(letter) && !take(1).empty(); }

  void end_line() {
    skip('\r');
    skip('\n');
    ++line_;
  }

  std::string field() {
    take(rest_.find_first_not_of(separator_ == '\t' ? " " : " \t"));
    std::string text;
    // A quote that is never closed is a letter like any other.
    while (rest_.starts_with('"') && rest_.find('"', 1) != std::string_view::npos) {
      if (!text.empty()) text += '"';
      skip('"');
      text += take(rest_.find('"'));
      skip('"');
    }
    line_ += std::ranges::count(text, '\n');
    text += take(rest_.find_first_of(stops_));
    return std::string(trimmed(text));
  }

  std::string_view rest_;
  char separator_;
  std::string stops_;
  int64_t line_ = 1;
};

char separator_of(std::string_view text) {
  constexpr int kRowsToTry = 100;
  const auto numbers_with = [&](char separator) {
    RowReader reader(text, separator);
    size_t numbers = 0;
    for (int rows = 0; rows < kRowsToTry && !reader.done();) {
      if (reader.comment()) continue;
      numbers += reader.row().numbers();
      ++rows;
    }
    return numbers;
  };
  return std::ranges::max(std::string_view(",\t;| "), {}, numbers_with);
}

void refuse_mixed_decimal_marks(const std::vector<Row>& rows) {
  const auto first_with = [&](char mark) -> std::optional<std::string> {
    for (const Row& row : rows) {
      for (const std::string& field : row.fields) {
        if (field.find(mark) != std::string::npos && number_in(field) && row.numbers() > 1)
          return fmt::format("line {} has {}", row.line, excerpt(field));
      }
    }
    return std::nullopt;
  };
  const auto comma = first_with(',');
  if (const auto point = comma ? first_with('.') : std::nullopt; comma && point)
    fail("{} and {}; write all numbers with one decimal mark, and no other", *comma, *point);
}

}  // namespace

std::string csv_text(const std::string& text) {
  // Quotes do not keep a spreadsheet from running a formula; an apostrophe does.
  const size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string::npos && text.find_first_of("=+-@\t\r\n") == first;
  std::ostringstream quoted;
  quoted << std::quoted((formula ? "'" : "") + text, '"', '"');
  return quoted.str();
}

double Row::number(size_t column) const {
  if (column >= fields.size() || fields[column].empty())
    fail("field {} is missing; fill it in, or remove the line", column + 1);
  const std::optional<double> value = number_in(fields[column]);
  if (!value) fail("field {}, {}, is no number; correct it", column + 1, excerpt(fields[column]));
  return *value;
}

int64_t Row::whole_number(size_t column) const {
  const double value = number(column);
  if (value != std::floor(value) || std::abs(value) >= 0x1p53)
    fail("field {}, {}, is no whole number; correct it", column + 1, excerpt(fields[column]));
  return static_cast<int64_t>(value);
}

size_t Row::numbers() const {
  return std::ranges::count_if(fields,
                               [](const auto& field) { return number_in(field).has_value(); });
}

Table::Table(std::string_view text, std::optional<char> separator) {
  if (text.find('\0') != std::string_view::npos) fail("this is no plain text; save it as UTF-8");
  for (TextLines lines(text); !lines.at_end();)
    lines.next();  // Limits first, at no cost in memory.
  for (RowReader reader(text, separator ? *separator : separator_of(text)); !reader.done();) {
    if (std::optional<std::string> comment = reader.comment()) {
      comments.push_back(std::move(*comment));
    } else if (Row row = reader.row(); !row.fields.empty()) {
      rows.push_back(std::move(row));
    }
  }
  refuse_mixed_decimal_marks(rows);
}

}  // namespace dtunet::io
