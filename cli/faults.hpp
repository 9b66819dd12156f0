#pragma once

#include "cli/console.hpp"

namespace dtunet::cli {

constexpr int kFailedJob = 1;

/// While it lives, a reader that goes away does not end the job, and a fault that no catch can
/// reach still ends it with one line and no temporary file. Make it first in main.
class FaultGuard {
 public:
  FaultGuard();
  ~FaultGuard();
  FaultGuard(const FaultGuard&) = delete;
  FaultGuard& operator=(const FaultGuard&) = delete;
};

/// Prints the exception that is being handled.
void report_current_exception(Console& console);

}  // namespace dtunet::cli
