// `scripts/sanitize thread` runs these too. ThreadSanitizer cannot see into OpenMP's runtime, so
// each context has one thread.

#include <algorithm>
#include <atomic>
#include <thread>

#include <gtest/gtest.h>

#include "tests/api/tiny.hpp"
#include "tests/support/support.hpp"

namespace dtunet::test {
namespace {

class ApiThreads : public OnEachDevice {
 protected:
  ApiThreads() { set_cpu_threads(1); }
  ~ApiThreads() override { set_cpu_threads(threads_before); }

  static api::ContextOptions one_thread() { return {.device = device().name(), .threads = 1}; }

  int threads_before = cpu_threads();
  Tube tube{{14, 12, 8}, {0.5, 0.5, 0.5}};
};

TEST_P(ApiThreads, ContextsWorkSideBySideOnSharedModelsAndInputs) {
  const api::ExtractOptions options{.models = {tiny_model()}};
  api::Context alone(one_thread());
  const Found want = extract(alone, tube, options);
  ASSERT_GT(std::ranges::count(want.centerline, 1), 0);
  const api::Volume mask = view_of(tube.lumen, tube.grid);
  const api::Graph shared = alone.graph(mask);

  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      api::ContextOptions limited = one_thread();
      limited.memory_limit = 1 << 28;
      api::Context context(limited);
      const api::Model builtin("mr");
      for (int call = 0; call < 3; ++call) {
        EXPECT_TRUE(extract(context, tube, options) == want);
        EXPECT_EQ(context.graph(mask).totals().length_mm, shared.totals().length_mm);
        EXPECT_EQ(context.evaluate(mask, mask).front().value, 1);
        EXPECT_EQ(status_of([&] { context.thin(mask, mask, "no"); }), DTUNET_INVALID_ARGUMENT);
      }
    });
  }
}

TEST_P(ApiThreads, AContextOutlivesTheThreadsThatMadeAndUsedIt) {
  const api::ExtractOptions options{.models = {tiny_model()}};
  std::unique_ptr<api::Context> context;
  std::thread::id told;
  api::ContextOptions listening = one_thread();
  listening.progress = [&](int64_t, int64_t) { told = std::this_thread::get_id(); };
  std::jthread([&] { context = std::make_unique<api::Context>(listening); }).join();
  Found first{};
  std::jthread([&] {
    first = extract(*context, tube, options);
    EXPECT_EQ(told, std::this_thread::get_id());
  }).join();
  EXPECT_TRUE(extract(*context, tube, options) == first);
  EXPECT_EQ(told, std::this_thread::get_id());
}

TEST_P(ApiThreads, AnotherThreadFindsAContextBusyAndCancelsIt) {
  const api::ExtractOptions options{.models = {tiny_model()}};
  std::atomic<bool> started = false;
  std::atomic<bool> cancelled = false;
  api::ContextOptions waiting = one_thread();
  waiting.progress = [&](int64_t, int64_t) {
    started = true;
    while (!cancelled) std::this_thread::yield();
  };
  api::Context context(waiting);
  std::jthread other([&](const std::stop_token& stop) {
    while (!started && !stop.stop_requested()) std::this_thread::yield();
    EXPECT_EQ(status_of([&] { extract(context, tube, options); }), DTUNET_BUSY);
    context.cancel();
    cancelled = true;
  });
  EXPECT_EQ(status_of([&] { extract(context, tube, options); }), DTUNET_CANCELLED);
  other = {};
  EXPECT_STREQ(dtunet_last_error(), "the call was cancelled");
  EXPECT_EQ(status_of([&] { extract(context, tube, options); }), DTUNET_OK);
}

DTUNET_ON_EACH_DEVICE(ApiThreads);

}  // namespace
}  // namespace dtunet::test
