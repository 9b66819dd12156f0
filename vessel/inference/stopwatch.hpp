#pragma once

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace dtunet::vessel {

/// Wall time by stage.
class Stopwatch {
 public:
  using Laps = std::vector<std::pair<std::string, double>>;

  /// Gives the seconds since the last lap, or the start, this name.
  void lap(std::string stage) {
    const auto now = std::chrono::steady_clock::now();
    laps_.emplace_back(std::move(stage), std::chrono::duration<double>(now - last_).count());
    last_ = now;
  }

  const Laps& laps() const { return laps_; }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  Laps laps_;
};

}  // namespace dtunet::vessel
