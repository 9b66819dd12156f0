#pragma once

#include <cerrno>
#include <chrono>
#include <thread>

#include <sys/file.h>

namespace dtunet::io {

/// Locks an open file until it is closed; false if another holds it all that time. Some cluster
/// file systems have no locks, which is no reason not to work.
inline bool lock_within(int file, std::chrono::seconds patience) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace dtunet::io
