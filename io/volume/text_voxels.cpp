#include "io/volume/text_voxels.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

bool is_separator(char letter) {
  return letter == ',' || std::isspace(static_cast<unsigned char>(letter)) != 0;
}

[[noreturn]] void fail_as_short(int64_t count) {
  fail("is cut short or damaged: its header describes {} values and it holds fewer; copy it again",
       count);
}

[[noreturn]] void fail_at(std::string_view text, const char* place, int64_t first_line) {
  fail("line {}: holds something that is not a value of the header's type; export it again",
       first_line + std::count(text.data(), place, '\n'));
}

template <class T>
bool parse_value(const char* begin, const char* end, T& value) {
  if (*begin == '+') ++begin;
  if (const auto read = std::from_chars(begin, end, value);
      read.ec == std::errc() && read.ptr == end) {
    return true;
  }
  // MetaIO prints integers as it prints reals, such as 1e+06.
  long double real = 0;
  const auto read = std::from_chars(begin, end, real);
  if (read.ec != std::errc() || read.ptr != end ||
      !(real >= std::numeric_limits<T>::lowest() && real <= std::numeric_limits<T>::max())) {
    return false;
  }
  value = static_cast<T>(real);
  return std::is_floating_point_v<T> || value == real;
}

}  // namespace

Tensor parse_text_voxels(std::string_view text, VoxelType type, int64_t count, int64_t first_line) {
  if (std::ssize(text) < 2 * count - 1) fail_as_short(count);
  Tensor bytes = Tensor::empty({count * bytes_per_voxel(type)}, DType::u8);
  with_type(type, [&](auto zero) {
    const char* const last = text.data() + text.size();
    const char* end = text.data();
    for (auto& value : std::span(static_cast<decltype(zero)*>(bytes.raw()), count)) {
      const char* begin = std::find_if_not(end, last, is_separator);
      if (begin == last) fail_as_short(count);
      end = std::find_if(begin, last, is_separator);
      if (!parse_value(begin, end, value)) fail_at(text, begin, first_line);
    }
    if (std::find_if_not(end, last, is_separator) != last &&
        std::find(text.data(), end, ',') != end) {
      fail("holds more than the {} values that its header describes; write decimals with a point",
           count);
    }
  });
  return bytes;
}

Tensor parse_hex_voxels(std::string_view text, int64_t count, int64_t first_line) {
  if (std::ssize(text) < 2 * count) fail_as_short(count);
  Tensor bytes = Tensor::empty({count}, DType::u8);
  const char* const last = text.data() + text.size();
  const char* next = text.data();
  for (uint8_t& byte : bytes.span<uint8_t>()) {
    byte = 0;
    for (int half = 0; half < 2; ++half, ++next) {
      next = std::find_if_not(next, last, is_separator);
      if (next == last) fail_as_short(count);
      int digit = 0;
      if (std::from_chars(next, next + 1, digit, 16).ec != std::errc())
        fail_at(text, next, first_line);
      byte = 16 * byte + digit;
    }
  }
  return bytes;
}

}  // namespace dtunet::io
