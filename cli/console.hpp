#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace dtunet::cli {

using Json = nlohmann::ordered_json;

/// Messages and progress on standard error, one line each; results on standard output.
class Console {
 public:
  bool quiet = false;
  bool json = false;

  void note(std::string_view message);
  void warn(const std::vector<std::string>& messages);
  void error(std::string_view message);

  /// A bar on a terminal. In a log, a line now and then.
  void progress(int64_t done, int64_t total, std::string_view what, double seconds_left);
  /// Of windows, at their pace since the last message.
  void progress(int64_t done, int64_t total);

  /// Prints the object if --json was given.
  void result(const Json& object) const;
  static void print_line(const Json& object);
  /// Fails if the text does not arrive.
  static void print(std::string_view text);

 private:
  using Clock = std::chrono::steady_clock;
  void write(std::string_view prefix, std::string_view message);

  bool bar_shown_ = false;
  Clock::time_point last_message_ = Clock::now();
  Clock::time_point last_progress_ = Clock::now();
};

}  // namespace dtunet::cli
