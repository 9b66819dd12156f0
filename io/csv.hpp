#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensor/error.hpp"

// Text with rows and fields, as people and spreadsheets save it.
namespace dtunet::io {

/// Any text as a field of a CSV file that stays text in a spreadsheet.
std::string csv_text(const std::string& text);

/// Fails for UTF-16.
std::string_view without_byte_order_mark(std::string_view text);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// The start of some text, in quotes and on one line, for a message.
std::string excerpt(std::string_view text);

/// With a decimal point or comma. NaN and infinity are numbers.
std::optional<double> number_in(std::string_view field);

/// Runs `work`, and puts the line's number before the message of any Error that it throws.
template <class Work>
auto on_line(int64_t line, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("line {}: {}", line, error.what());
  }
}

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
  /// Fields are parted by tabs, semicolons, commas, bars or spaces: whichever yields most numbers.
  /// Fails if some numbers have a point and others a comma, as one of them may group thousands.
  explicit Table(std::string_view text);

  std::vector<Row> rows;              // without the empty ones
  std::vector<std::string> comments;  // what follows the # of a line that starts with one
};

}  // namespace dtunet::io
