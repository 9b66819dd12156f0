#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/text.hpp"

// What the text headers of NRRD and MetaImage share. Errors name the line and the field.
namespace dtunet::io {

struct HeaderField {
  std::string_view name;
  std::string_view value;
  int64_t line = 0;

  /// The value in lower case and without blanks.
  std::string keyword() const;
  /// The parts of the value between any of `separators`. Fails unless there are `count`.
  std::vector<HeaderField> parts(size_t count, std::string_view separators = " \t") const;
  /// NaN is allowed, because NRRD marks with it what does not apply.
  double number() const;
  int64_t integer(int64_t least, int64_t most) const;
  /// Millimetres in the unit of length that the value names.
  double unit_mm() const;

  /// Fails with "line 3: sizes: 'x' " and then `cause`.
  [[noreturn]] void reject(std::string_view cause) const;
};

/// Names are compared in lower case and without blanks.
class HeaderFields {
 public:
  /// Splits a line at `separator`, which is npos if the line has none. A later field of the same
  /// name replaces this one.
  const HeaderField& add(std::string_view line, size_t separator, int64_t number);

  /// The first of these that the header has, or null.
  const HeaderField* find(std::initializer_list<std::string_view> names) const;
  const HeaderField& required(std::string_view name) const;

 private:
  std::map<std::string, HeaderField> fields_;
};

/// The next line of a header. Fails once the header is beyond the limit.
std::string_view next_in_header(TextLines& lines);

/// The files that a field names, relative to `header`: one; a numbered series, as in
/// "slice%03d.raw 1 64 1"; or after "LIST" those on the remaining lines.
std::vector<std::filesystem::path> named_data_files(const HeaderField& field, TextLines& lines,
                                                    const std::filesystem::path& header);

}  // namespace dtunet::io
