#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/text/text.hpp"

// Text with rows and fields, as people and spreadsheets save it.
namespace dtunet::io {

/// Any text as a field of a CSV file that stays text in a spreadsheet.
std::string csv_text(const std::string& text);

struct Row {
  int64_t line = 0;
  /// Trimmed, without their quotes, and without empty ones at the end.
  std::vector<std::string> fields;

  /// These fail if the field is missing or holds something else.
  double number(size_t column) const;
  int64_t whole_number(size_t column) const;

  /// How many of the fields are numbers.
  size_t numbers() const;
};

struct Table {
  /// The default separator is a tab, semicolon, comma, bar or space: whichever yields most numbers.
  /// Fails if some numbers have a point and others a comma, as one of them may group thousands.
  explicit Table(std::string_view text, std::optional<char> separator = {});

  std::vector<Row> rows;              // without the empty ones
  std::vector<std::string> comments;  // what follows the # of a line that starts with one
};

}  // namespace dtunet::io
