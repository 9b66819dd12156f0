#include "python/native/call.hpp"

#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace dtunet::python {
namespace {

/// Messages quote file names, which need not be UTF-8.
nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

nb::object helper(const char* name) { return nb::module_::import_("dtunet._calls").attr(name); }

/// What the library tells during one call.
struct Call {
  nb::handle progress;
  std::exception_ptr exception;
  std::vector<std::pair<dtunet_level, std::string>> messages;
};

/// Callbacks run on the caller's thread, so a second caller of a busy context cannot take them.
thread_local Call* current_call = nullptr;

void on_log(void* /*user_data*/, dtunet_level level, const char* message) {
  if (current_call != nullptr) current_call->messages.emplace_back(level, message);
}

int on_progress(void* /*user_data*/, int64_t done, int64_t total) {
  const nb::gil_scoped_acquire gil;
  try {
    // Python only notes a Ctrl-C, and acts on it when it runs code or is asked to.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!current_call->progress.is_none()) current_call->progress(done, total);
    return 0;
  } catch (...) {
    current_call->exception = std::current_exception();
    return 1;
  }
}

}  // namespace

void check(dtunet_status status) {
  if (status == DTUNET_OK) return;
  const nb::bytes message = bytes_of(dtunet_last_error());
  helper("raise_error")(static_cast<int>(status), message);
}

Context::Context(dtunet_context_options options) {
  options.log = on_log;
  options.progress = on_progress;
  dtunet_context* context = nullptr;
  dtunet_status status = DTUNET_OK;
  {
    const nb::gil_scoped_release no_gil;  // starting a GPU takes a while
    status = dtunet_context_create(&options, &context);
  }
  check(status);
  context_.reset(context);
}

void Context::run(const std::function<dtunet_status()>& work, nb::handle progress) const {
  Call call{.progress = progress, .exception = nullptr, .messages = {}};
  dtunet_status status = DTUNET_OK;
  {
    const nb::gil_scoped_release no_gil;
    Call* const outer = std::exchange(current_call, &call);
    status = work();
    current_call = outer;
  }
  if (call.exception) std::rethrow_exception(call.exception);
  for (const auto& [level, message] : call.messages) {
    helper("tell")(level == DTUNET_WARNING, bytes_of(message));
  }
  check(status);
}

}  // namespace dtunet::python
