#pragma once

#include <stdexcept>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace dtunet {

/// Every failure that dtunet reports. The message is one line: the subject, the cause, the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// In place, since callers tell the kinds of Error apart.
  void name_subject(std::string_view subject) {
    *this = Error(fmt::format("{}: {}", subject, what()));
  }
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Runs `work`, and puts `subject` before the message of any Error that it throws.
template <class Work>
auto about(std::string_view subject, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.name_subject(subject);
    throw;
  }
}

}  // namespace dtunet
