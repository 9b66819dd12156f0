#include "api/boundary.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "models/model_file.hpp"
#include "tensor/memory_limit.hpp"
#include "tensor/version.hpp"

namespace dtunet::embedding {
namespace {

// Of a fixed size, so that a lack of memory can be reported too.
thread_local std::array<char, 2048> last_error{};

dtunet_status keep(dtunet_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

}  // namespace

dtunet_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return keep(refusal.status, refusal.what());
  } catch (const models::NewerFormat& error) {
    return keep(DTUNET_NEWER_MODEL, error.what());
  } catch (const OutOfMemory& error) {
    return keep(DTUNET_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return keep(DTUNET_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return keep(DTUNET_FAILED, error.what());
  } catch (...) {
    return keep(DTUNET_FAILED, "a callback threw; return a value from it instead");
  }
}

void expect_index(int64_t index, size_t count) {
  if (index < 0 || std::cmp_greater_equal(index, count))
    refuse_argument("there is no item {} among {}, counted from 0", index, count);
}

void expect_struct_size(std::string_view name, size_t given, size_t first) {
  constexpr size_t kLargest = 1024;  // more than that was never initialized
  if (given < first || given > kLargest)
    refuse_argument("{} has the struct_size {}; set it to the struct's sizeof", name, given);
}

void expect_no_later_fields(std::string_view name, const void* given, size_t size, size_t known) {
  const std::span bytes(static_cast<const char*>(given), size);
  if (std::ranges::any_of(bytes.subspan(std::min(size, known)), std::identity()))
    refuse_argument("{} sets a field that dtunet {} lacks; update dtunet", name, version());
}

std::string with_option_names(std::string_view message) {
  std::string text(message);
  for (size_t at = text.find(" --"); at != std::string::npos; at = text.find(" --", at)) {
    text.erase(++at, 2);
    for (; at < text.size() && text[at] != ' '; ++at) {
      if (text[at] == '-') text[at] = '_';
    }
  }
  return text;
}

}  // namespace dtunet::embedding

const char* dtunet_version() { return dtunet::version().data(); }

const char* dtunet_last_error() { return dtunet::embedding::last_error.data(); }
