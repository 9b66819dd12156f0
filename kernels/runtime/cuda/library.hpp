#pragma once

#include <string>

namespace dtunet::kernels {

/// A vendor's library that is opened at its first use. Linked, cuBLAS alone would add a tenth of a
/// second and 200 MB to the start of every command, on the CPU too, and none would start without
/// it.
class Library {
 public:
  /// Opens lib`stem`.so.`major_version` for the rest of the process, or fails.
  Library(const std::string& stem, int major_version);

  /// Fails if the library lacks it.
  void* address_of(const char* function) const;

 private:
  std::string file_;
  void* handle_;
};

/// A library's function, with the type that its header declares.
#define DTUNET_FUNCTION_OF(library, name) \
  (reinterpret_cast<decltype(&(name))>((library).address_of(#name)))

}  // namespace dtunet::kernels
