#include "io/text/header_fields.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "io/limits.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBlanksInLine = " \t\r";

/// Short and on one line, whatever a damaged file holds.
std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 60));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return std::isprint(letter) == 0; }, '?');
  return shown.size() < text.size() ? shown + "..." : shown;
}

std::vector<HeaderField> split(const HeaderField& field, std::string_view separators) {
  std::vector<HeaderField> parts;
  const std::string_view text = field.value;
  for (size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, begin);
    parts.push_back({field.name, text.substr(begin, end - begin), field.line});
    begin = text.find_first_not_of(separators, end);
  }
  return parts;
}

template <class T>
bool parse_whole(std::string_view text, T& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

/// The pattern is a file's text, so it never reaches printf.
std::vector<std::string> numbered_names(const std::vector<HeaderField>& words) {
  const std::string_view pattern = words[0].value;
  if (std::ssize(pattern) > limits::kPatternBytes)
    words[0].reject(fmt::format("is longer than {} bytes", limits::kPatternBytes));
  const size_t percent = pattern.find('%');
  const size_t letter = pattern.find_first_not_of("0123456789", percent + 1);
  if (letter == std::string_view::npos || pattern[letter] != 'd' || letter - percent > 3) {
    words[0].reject("is not a pattern such as slice%03d.raw");
  }
  const std::string_view digits = pattern.substr(percent + 1, letter - percent - 1);
  int width = 1;
  parse_whole(digits, width);
  const int64_t first = words[1].integer(0, INT32_MAX);
  const int64_t last = words[2].integer(0, INT32_MAX);
  const int64_t step = words.size() > 3 ? words[3].integer(INT32_MIN, INT32_MAX) : 1;
  if (step == 0 || (last - first) * step < 0 || (last - first) / step >= limits::kDataFiles) {
    words[0].reject(fmt::format("cannot count from {} to {} in steps of {}", first, last, step));
  }
  std::vector<std::string> names;
  for (int64_t i = 0; i <= (last - first) / step; ++i) {
    std::string number = std::to_string(first + i * step);
    number.insert(0, std::max<int64_t>(0, width - std::ssize(number)),
                  digits.starts_with('0') ? '0' : ' ');
    names.push_back(
        fmt::format("{}{}{}", pattern.substr(0, percent), number, pattern.substr(letter + 1)));
  }
  return names;
}

}  // namespace

std::string HeaderField::keyword() const { return keyword_of(value); }

std::vector<HeaderField> HeaderField::parts(size_t count, std::string_view separators) const {
  std::vector<HeaderField> found = split(*this, separators);
  if (found.size() != count) {
    const bool split_at_commas = found.size() > count && separators.find(',') != separators.npos;
    reject(fmt::format("has {} values, not {}{}", found.size(), count,
                       split_at_commas ? " (decimals need a point here)" : ""));
  }
  return found;
}

double HeaderField::number() const {
  const double result = number_in(value).value_or(INFINITY);
  if (std::isinf(result)) reject("is not a finite number");
  return result;
}

int64_t HeaderField::integer(int64_t least, int64_t most) const {
  int64_t result = 0;
  if (!parse_whole(value, result) || result < least || result > most) {
    reject(fmt::format("is not a whole number from {} to {}", least, most));
  }
  return result;
}

double HeaderField::unit_mm() const {
  std::string unit = keyword();
  std::erase(unit, '"');
  if (unit.empty() || unit == "?") return 1;
  const std::optional<double> mm = millimetres_in(unit);
  if (!mm) reject("is not a unit such as mm, cm, m or um");
  return *mm;
}

void HeaderField::reject(std::string_view cause) const {
  fail("line {}: {}: '{}' {}; correct it, or export the file again", line, printable(name),
       printable(value), cause);
}

const HeaderField& HeaderFields::add(std::string_view line, size_t separator, int64_t number) {
  if (separator == std::string_view::npos) {
    fail("line {}: '{}' is not a field with a value; correct it, or export the file again", number,
         printable(line));
  }
  const std::string_view name = trimmed(line.substr(0, separator));
  return fields_[keyword_of(name)] = {name, trimmed(line.substr(separator + 1)), number};
}

const HeaderField* HeaderFields::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto found = fields_.find(keyword_of(name)); found != fields_.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

const HeaderField& HeaderFields::required(std::string_view name) const {
  const HeaderField* field = find({name});
  if (field == nullptr) {
    fail("is cut short or damaged: its header has no field '{}'; export it again", name);
  }
  return *field;
}

std::string_view next_in_header(TextLines& lines) {
  if (lines.offset() > limits::kHeaderBytes)
    fail("its header is longer than {} bytes; export it again", limits::kHeaderBytes);
  return lines.next();
}

std::vector<fs::path> named_data_files(const HeaderField& field, TextLines& lines,
                                       const fs::path& header) {
  const std::vector<HeaderField> words = split(field, kBlanksInLine);
  std::vector<std::string> names;
  if (!words.empty() && words[0].value == "LIST") {
    while (!lines.at_end()) {
      if (const auto line = next_in_header(lines); !line.empty()) names.emplace_back(line);
      if (std::ssize(names) > limits::kDataFiles)
        field.reject(fmt::format("is followed by more than {} names", limits::kDataFiles));
    }
  } else if (int first = 0; words.size() >= 3 && parse_whole(words[1].value, first) &&
                            words[0].value.find('%') != std::string_view::npos) {
    names = numbered_names(words);
  } else if (!words.empty()) {
    names.emplace_back(field.value);
  }
  if (names.empty()) field.reject("names no file");
  std::vector<fs::path> files(names.size());
  std::ranges::transform(names, files.begin(),
                         [&](const std::string& name) { return header.parent_path() / name; });
  return files;
}

}  // namespace dtunet::io
