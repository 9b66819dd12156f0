#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "api/dtunet.h"
#include "tensor/error.hpp"

// Between C and the engine: exceptions become statuses, and structs of any release become ours.
namespace dtunet::embedding {

/// A failure that knows its status.
class Refusal : public Error {
 public:
  Refusal(dtunet_status code, const std::string& message) : Error(message), status(code) {}
  dtunet_status status;
};

template <class... Args>
[[noreturn]] void refuse_argument(fmt::format_string<Args...> message, Args&&... args) {
  throw Refusal(DTUNET_INVALID_ARGUMENT, fmt::format(message, std::forward<Args>(args)...));
}

/// Runs `work`, and gives `status` to an Error of it that has none of its own.
template <class Work>
auto with_status(dtunet_status status, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (typeid(error) != typeid(Error)) throw;
    throw Refusal(status, error.what());
  }
}

/// Keeps the message of the exception that is being handled, for dtunet_last_error.
dtunet_status status_of_exception() noexcept;

/// The body of every exported function that can fail.
template <class Work>
dtunet_status guarded(Work work) noexcept {
  try {
    work();
    return DTUNET_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse_argument("{} is a null pointer", name);
  return *pointer;
}

void expect_index(int64_t index, size_t count);

/// What `text` names among `choices`, or for null the first of them.
template <class Value, class Choices = std::initializer_list<std::pair<std::string_view, Value>>>
Value chosen(std::string_view option, const char* text, const Choices& choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (text == nullptr || name == text) return value;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name);
  }
  refuse_argument("unknown {} '{}'; use one of {}", option, text, names);
}

/// A struct's size in the first release. One that gains a field states its old size here.
template <class Struct>
constexpr size_t kFirstSize = sizeof(Struct);
template <>
inline constexpr size_t kFirstSize<dtunet_thin_options> =
    offsetof(dtunet_thin_options, fill_cavities);

template <>
inline constexpr size_t kFirstSize<dtunet_extract_options> =
    offsetof(dtunet_extract_options, force);

void expect_struct_size(std::string_view name, size_t given, size_t first);
/// A later release's fields are harmless while they hold their defaults.
void expect_no_later_fields(std::string_view name, const void* given, size_t size, size_t known);

/// The caller's struct, with the fields that it lacks at zero. Null lacks them all.
template <class Struct>
Struct read_struct(const Struct* given, std::string_view name) {
  Struct ours{};
  if (given == nullptr) return ours;
  expect_struct_size(name, given->struct_size, kFirstSize<Struct>);
  expect_no_later_fields(name, given, given->struct_size, sizeof ours);
  std::memcpy(&ours, given, std::min(given->struct_size, sizeof ours));
  return ours;
}

/// Fills as much as the caller's struct has room for, and zeroes a later release's fields.
template <class Struct>
void write_struct(Struct ours, Struct* given, std::string_view name) {
  ours.struct_size = required(given, name).struct_size;
  expect_struct_size(name, ours.struct_size, kFirstSize<Struct>);
  std::memset(given, 0, ours.struct_size);
  std::memcpy(given, &ours, std::min(ours.struct_size, sizeof ours));
}

/// The engine's messages name options as the commands do: " --by-radius" is " by_radius" here.
std::string with_option_names(std::string_view message);

}  // namespace dtunet::embedding
