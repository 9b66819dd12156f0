#pragma once

#include <functional>
#include <memory>

#include <dtunet/dtunet.h>
#include <nanobind/nanobind.h>

namespace dtunet::python {

namespace nb = nanobind;

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// One of the C API's structs, with every field at its default.
template <class Struct>
Struct defaults() {
  Struct value{};
  value.struct_size = sizeof value;
  return value;
}

/// Raises the exception that dtunet.errors has for a failure, with the library's message.
void check(dtunet_status status);

/// A context whose calls leave the interpreter free, and hear of Ctrl-C with their progress.
class Context {
 public:
  /// The callbacks among the options are replaced.
  explicit Context(dtunet_context_options options);

  dtunet_context* get() const { return context_.get(); }

  /// Runs one call of the C API without the GIL, and raises what it or `progress` failed with.
  void run(const std::function<dtunet_status()>& work, nb::handle progress = nb::none()) const;

 private:
  Owned<dtunet_context> context_{nullptr, dtunet_context_free};
};

}  // namespace dtunet::python
