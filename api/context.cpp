#include "api/context.hpp"

#include <algorithm>

#include "api/boundary.hpp"
#include "api/team.hpp"
#include "kernels/runtime/precision.hpp"
#include "tensor/gpu.hpp"
#include "tensor/job_limits.hpp"
#include "tensor/memory_limit.hpp"

using namespace dtunet;
using namespace dtunet::embedding;

namespace {

struct Lower {
  void operator()(std::atomic<bool>* flag) const { *flag = false; }
};

/// After its semicolon, the engine's message may advise a smaller patch or batch, which a caller
/// cannot choose.
std::string with_way_out(const OutOfMemory& error, int64_t limit) {
  const std::string_view message = error.what();
  const std::string_view cause = message.substr(0, message.find(';'));
  if (limit == 0) return fmt::format("{}; free some memory, or crop the volume", cause);
  return fmt::format("{}; raise the memory_limit of {:.1f} MiB, or crop the volume", cause,
                     static_cast<double>(limit) / (1 << 20));
}

}  // namespace

dtunet_context::dtunet_context(const dtunet_context_options& options) : options_(options) {
  constexpr int64_t kMostThreads = 1024;
  if (options.threads < 0 || options.threads > kMostThreads)
    refuse_argument("threads is {}; give 1 to {}, or 0 for all cores", options.threads,
                    kMostThreads);
  if (options.memory_limit < 0)
    refuse_argument("memory_limit is {}; give bytes, or 0 for none", options.memory_limit);
  worker_.run([this] { set_up(); });
}

dtunet_context::~dtunet_context() {
  worker_.run([this] { prepared_.clear(); });
}

void dtunet_context::set_up() {
  const std::string_view name = options_.device != nullptr ? options_.device : "auto";
  device_ = with_status(Device::is_name(name) ? DTUNET_NO_DEVICE : DTUNET_INVALID_ARGUMENT,
                        [&] { return Device::parse(name); });
  device_name_ = device_.name();
  precision_ = with_status(DTUNET_INVALID_ARGUMENT, [&] {
    return kernels::parse_precision(options_.precision != nullptr ? options_.precision : "auto",
                                    device_);
  });
  keep_threads_within_quota();
  if (options_.threads > 0) set_cpu_threads(static_cast<int>(options_.threads));
  start_team();
  if (options_.memory_limit > 0) limit_memory(device_, options_.memory_limit);
  if (device_.is_cuda()) gpu::dedicate_thread(device_.index());
}

void dtunet_context::run(std::initializer_list<const View*> views,
                         const std::function<void()>& job) {
  if (is_orphaned())
    refuse_argument("the context was made before a fork; make one in this process");
  if (busy_.exchange(true))
    throw Refusal(DTUNET_BUSY, "the context is in another call; give each thread its own");
  const std::unique_ptr<std::atomic<bool>, Lower> until_the_end(&busy_);
  cancelled_ = false;
  worker_.run([&] {
    bool on_device = false;
    for (const View* view : views) {
      if (view == nullptr) continue;
      view->expect_reachable(device_);
      on_device |= view->on_device();
    }
    // A stream may also be copying to or from a pinned buffer on the host.
    if (on_device || (device_.is_cuda() && options_.cuda_stream != nullptr)) wait_for_stream();
    run_to_the_end(job);
  });
}

/// On the worker, null is the default stream of the context's GPU. The caller's current GPU may be
/// another, on which CUDA would set itself up and then wait for the wrong stream.
void dtunet_context::wait_for_stream() {
  constexpr uintptr_t kPerThread = 2;  // cudaStreamPerThread, which only the caller can name
  const auto wait = [this] { gpu::wait_for(options_.cuda_stream); };
  if (reinterpret_cast<uintptr_t>(options_.cuda_stream) == kPerThread) {
    worker_.run_on_caller(wait);
  } else {
    wait();
  }
}

void dtunet_context::run_to_the_end(const std::function<void()>& job) {
  std::exception_ptr thrown;
  try {
    job();
  } catch (const Refusal&) {
    thrown = std::current_exception();
  } catch (const OutOfMemory& error) {
    thrown = std::make_exception_ptr(OutOfMemory(with_way_out(error, options_.memory_limit)));
  } catch (const Error& error) {
    thrown = std::make_exception_ptr(Error(with_option_names(error.what())));
  } catch (...) {
    thrown = std::current_exception();
  }
  device_.synchronize();  // or a kernel could touch a buffer that the caller has freed
  stop_if_cancelled();
  if (thrown) std::rethrow_exception(thrown);
}

void dtunet_context::stop_if_cancelled() const {
  if (cancelled_) throw Refusal(DTUNET_CANCELLED, "the call was cancelled");
}

void dtunet_context::log(dtunet_level level, const std::string& message) {
  if (options_.log != nullptr) {
    worker_.run_on_caller(
        [&] { options_.log(options_.user_data, level, with_option_names(message).c_str()); });
  }
  stop_if_cancelled();
}

void dtunet_context::progress(int64_t done, int64_t total) {
  if (options_.progress != nullptr) {
    worker_.run_on_caller([&] {
      if (options_.progress(options_.user_data, done, total) != 0) cancel();
    });
  }
  stop_if_cancelled();
}

vessel::Extractor& dtunet_context::extractor(const Models& models,
                                             const vessel::ExtractOptions& options) {
  stop_if_cancelled();
  const auto known = std::ranges::find_if(prepared_, [&](const Prepared& one) {
    return one.models == models && one.options == options;
  });
  if (known != prepared_.end()) {
    prepared_.splice(prepared_.begin(), prepared_, known);
  } else {
    // Two serve a mix of CT and MR. Under a limit, an idle one must not take the room.
    const size_t others = options_.memory_limit > 0 ? 0 : 1;
    while (prepared_.size() > others) prepared_.pop_back();
    std::vector<models::Model> members(models.size());
    std::ranges::transform(models, members.begin(), [](const auto& model) { return *model; });
    prepared_.push_front({models, options, vessel::Extractor(members, options)});
  }
  return prepared_.front().extractor;
}

dtunet_status dtunet_context_create(const dtunet_context_options* options,
                                    dtunet_context** context) {
  return guarded([&] {
    required(context, "context") = nullptr;
    *context = new dtunet_context(read_struct(options, "options"));
  });
}

void dtunet_context_free(dtunet_context* context) {
  if (context != nullptr && !context->is_orphaned()) delete context;
}

const char* dtunet_context_device(const dtunet_context* context) {
  return context != nullptr ? context->device_name().c_str() : "";
}

void dtunet_context_cancel(dtunet_context* context) {
  if (context != nullptr) context->cancel();
}
