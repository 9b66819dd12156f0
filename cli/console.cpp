#include "cli/console.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>
#include <unistd.h>

#include "io/text/json.hpp"
#include "tensor/error.hpp"

namespace dtunet::cli {
namespace {

/// A log that is full or closed is no reason to give up the work.
template <class... Args>
void tell(fmt::format_string<Args...> message, Args&&... args) {
  std::fputs(fmt::format(message, std::forward<Args>(args)...).c_str(), stderr);
}

}  // namespace

void Console::write(std::string_view prefix, std::string_view message) {
  // A file's name must not break the line or steer the terminal.
  std::string line(message);
  std::ranges::replace_if(line, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  tell("{}{}{}\n", bar_shown_ ? "\r\033[K" : "", prefix, line);
  bar_shown_ = false;
  last_message_ = last_progress_ = Clock::now();
}

void Console::note(std::string_view message) {
  if (!quiet) write("", message);
}

void Console::warn(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) write("dtunet: warning: ", message);
}

void Console::error(std::string_view message) { write("dtunet: error: ", message); }

void Console::progress(int64_t done, int64_t total) {
  const double seconds = std::chrono::duration<double>(Clock::now() - last_message_).count();
  progress(done, total, "windows",
           seconds * static_cast<double>(total - done) / static_cast<double>(done));
}

void Console::progress(int64_t done, int64_t total, std::string_view what, double seconds_left) {
  using std::chrono::milliseconds;
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const Clock::time_point now = Clock::now();
  if (quiet || now - last_progress_ < milliseconds(terminal ? 100 : 5000)) return;
  last_progress_ = now;

  constexpr int64_t kWidth = 20;  // the line must fit 80 columns to be overwritten
  const auto minutes = static_cast<int64_t>(seconds_left / 60);
  const std::string left = minutes < 2    ? fmt::format("{:.0f} s", seconds_left)
                           : minutes < 60 ? fmt::format("{} min", minutes)
                                          : fmt::format("{} h {} min", minutes / 60, minutes % 60);
  tell("{}  [{:<{}}] {}/{} {}, {} left{}", terminal ? "\r\033[K" : "",
       std::string(kWidth * done / total, '#'), kWidth, done, total, what, left,
       terminal ? "" : "\n");
  bar_shown_ = terminal;
}

void Console::result(const Json& object) const {
  if (json) print_line(object);
}

void Console::print_line(const Json& object) { print(io::json_text(object) + "\n"); }

void Console::print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail("cannot write to standard output: {}", std::strerror(errno));
}

}  // namespace dtunet::cli
