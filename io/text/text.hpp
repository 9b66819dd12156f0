#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/files/bytes.hpp"
#include "tensor/error.hpp"

// Text as people save and type it.
namespace dtunet::io {

/// UTF-8 without its byte-order mark. Fails for UTF-16.
std::string_view plain_text(std::string_view text);

/// Fails, naming the limit, if the text is longer.
void expect_at_most(int64_t bytes, std::string_view text);

/// What `parse` makes of a file's plain text. Errors start with the file's name.
template <class Parse>
auto read_text(const std::filesystem::path& path, int64_t most_bytes, Parse parse) {
  const MappedFile file(path);
  return about(path.native(), [&] {
    expect_at_most(most_bytes, text_of(file.bytes()));
    return parse(plain_text(text_of(file.bytes())));
  });
}

/// Hands out the lines of plain text without their ends and outer blanks. Lines end in LF or CRLF,
/// or in CR if the first one does. Fails at one that is beyond the limits on length and number.
class TextLines {
 public:
  explicit TextLines(std::string_view text);

  bool at_end() const { return rest_.empty(); }
  std::string_view next();
  /// Of the last line, from 1.
  int64_t number() const { return number_; }
  /// Of the byte after it.
  int64_t offset() const { return size_ - std::ssize(rest_); }
  std::string_view rest() const { return rest_; }

 private:
  int64_t size_;
  std::string_view rest_;
  char end_ = '\n';
  int64_t number_ = 0;
};

/// Runs `work`, and puts the line's number before the message of any Error that it throws.
template <class Work>
auto on_line(int64_t line, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.name_subject(fmt::format("line {}", line));
    throw;
  }
}

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// What lies between blanks, no-break spaces among them.
std::vector<std::string> words_in(std::string_view text);

/// The start of some text, in lower case and without blanks, to compare with a known name.
std::string keyword_of(std::string_view text);

/// The start of some text, in quotes and on one line, for a message.
std::string excerpt(std::string_view text);

/// With a decimal point or comma. NaN and infinity are numbers.
std::optional<double> number_in(std::string_view field);

/// The length of a unit such as "cm" or "microns", in lower case. Nothing for another word.
std::optional<double> millimetres_in(std::string_view unit);

}  // namespace dtunet::io
