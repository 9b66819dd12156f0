#pragma once

#include <cstdint>

#include "tensor/device.hpp"
#include "tensor/error.hpp"

namespace dtunet {

/// The device, or the thread's limit, has too little memory left.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The way out when the host refuses memory.
constexpr const char* kFindMemory = "free some, raise the limit (ulimit -v), or use fewer threads";

template <class... Args>
[[noreturn]] void fail_for_memory(fmt::format_string<Args...> message, Args&&... args) {
  throw OutOfMemory(fmt::format(message, std::forward<Args>(args)...));
}

/// From now on, this thread may hold at most `bytes` from `allocate` on `device` at a time.
void limit_memory(Device device, int64_t bytes);

/// What this thread's limit still allows on `device`; with no limit, the largest number.
int64_t bytes_within_limit(Device device);

}  // namespace dtunet
