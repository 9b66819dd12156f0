#include "io/text/text.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/format.h>

#include "io/limits.hpp"

namespace dtunet::io {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

}  // namespace

std::string_view plain_text(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail("the text is UTF-16; save it as UTF-8");
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

void expect_at_most(int64_t bytes, std::string_view text) {
  if (std::ssize(text) > bytes) {
    fail("has {} bytes, and the limit for its kind is {}; check that it is the right file",
         text.size(), bytes);
  }
}

TextLines::TextLines(std::string_view text) : size_(std::ssize(text)), rest_(plain_text(text)) {
  const std::string_view start = rest_.substr(0, limits::kLineBytes);
  const size_t after = start.find_first_not_of('\r', start.find_first_of("\r\n"));
  if (after != std::string_view::npos && start[after] != '\n') end_ = '\r';
}

std::string_view TextLines::next() {
  if (++number_ > limits::kLines) fail("has more than {} lines; split it", limits::kLines);
  std::string_view line = rest_.substr(0, limits::kLineBytes + 1);
  line = line.substr(0, line.find(end_));
  if (std::ssize(line) > limits::kLineBytes) {
    fail("line {}: is longer than {} bytes; check that it is the right file", number_,
         limits::kLineBytes);
  }
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  return trimmed(line);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  return lower;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  for (bool in_word = false; !text.empty();) {
    const bool is_wide = text.starts_with(kNoBreakSpace);
    const bool is_blank = is_wide || kBlanks.find(text[0]) != std::string_view::npos;
    if (!is_blank) (in_word ? words.back() : words.emplace_back()) += text[0];
    in_word = !is_blank;
    text.remove_prefix(is_wide ? kNoBreakSpace.size() : 1);
  }
  return words;
}

std::string keyword_of(std::string_view text) {
  constexpr size_t kLongest = 100;
  return lower_case(fmt::to_string(fmt::join(words_in(text.substr(0, kLongest)), "")));
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 40;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::optional<double> number_in(std::string_view field) {
  std::string text(field.substr(field.starts_with('+') ? 1 : 0));
  if (constexpr std::string_view kMinus = "−"; text.starts_with(kMinus))
    text.replace(0, kMinus.size(), "-");
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

std::optional<double> millimetres_in(std::string_view unit) {
  // clang-format off
  static const std::map<std::string_view, double> units{
      {"m", 1e3}, {"meter", 1e3}, {"metre", 1e3},
      {"cm", 10}, {"centimeter", 10}, {"centimetre", 10},
      {"mm", 1}, {"millimeter", 1}, {"millimetre", 1},
      {"um", 1e-3}, {"µm", 1e-3}, {"μm", 1e-3},
      {"micron", 1e-3}, {"micrometer", 1e-3}, {"micrometre", 1e-3},
      {"nm", 1e-6}};
  // clang-format on
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace dtunet::io
