#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/volume/permute.hpp"
#include "tests/api/tiny.hpp"
#include "tests/support/support.hpp"

namespace dtunet::test {
namespace {

class Api : public OnEachDevice {
 protected:
  static api::ContextOptions here() { return {.device = device().name(), .threads = 1}; }

  Tube tube{{14, 12, 9}, {0.5, 0.5, 0.5}};
  api::ExtractOptions tiny{.models = {tiny_model()}};
};

/// Room for a volume whose axes lie in memory as `map` says, `step` bytes from voxel to voxel.
struct Buffer {
  Buffer(const api::Volume& like, dtunet_type type, const kernels::AxisMap& map, int64_t step)
      : volume(like), bytes(like.size[0] * like.size[1] * like.size[2] * step + 1, 9) {
    volume.type = type;
    uint8_t* first = bytes.data() + 1;  // which nothing is aligned to
    for (const int axis : map.source) {
      volume.strides[axis] = map.flipped[axis] ? -step : step;
      if (map.flipped[axis]) first += (like.size[axis] - 1) * step;
      step *= like.size[axis];
    }
    volume.data = first;
  }

  /// Of the voxel with this index in a tensor.
  uint8_t* at(int64_t index) const {
    auto* address = static_cast<uint8_t*>(volume.data);
    for (int axis = 0; axis < 3; index /= volume.size[axis++])
      address += index % volume.size[axis] * volume.strides[axis];
    return address;
  }

  api::Volume volume;
  std::vector<uint8_t> bytes;
};

TEST_P(Api, TakesEveryTypeAndLayout) {
  for (float& value : tube.image.span<float>()) value = std::round(value / 8) * 8;
  api::Context context(here());
  const Found want = extract(context, tube, tiny);
  ASSERT_GT(std::ranges::count(want.lumen, 1), 50);
  ASSERT_GT(std::ranges::count(want.lumen, 0), 50);

  const api::Volume like = view_of(tube.image, tube.grid);
  const std::vector<kernels::AxisMap> maps = kernels::AxisMap::all();
  size_t turn = 0;
  const auto check = [&]<class T>(T /*zero*/) {
    for (const int64_t gaps : {0, 0, 0, 1, 3}) {
      Buffer scan(like, api::type_of<T>(), maps[turn % 48], sizeof(T) + gaps);
      const Buffer lumen(like, DTUNET_UINT8, maps[7 * turn++ % 48], 1 + gaps);
      scan.volume.slope = 8;
      scan.volume.intercept = std::is_signed_v<T> ? 240 : -400;
      for (int64_t i = 0; i < tube.image.count(); ++i) {
        const auto stored =
            static_cast<T>((tube.image.span<float>()[i] - scan.volume.intercept) / 8);
        std::memcpy(scan.at(i), &stored, sizeof stored);
      }
      context.extract(scan.volume, lumen.volume, {}, tiny);
      for (int64_t i = 0; i < tube.image.count(); ++i)
        ASSERT_EQ(*lumen.at(i), want.lumen[i]) << turn;
      EXPECT_EQ(std::ranges::count(lumen.bytes, 9), 1 + gaps * tube.image.count());
    }
  };
  std::apply([&](auto... zeros) { (check(zeros), ...); },
             std::tuple<uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t,
                        float, double>());
}

TEST_P(Api, ReadsAndWritesBuffersOnTheContextsDevice) {
  api::Context context(here());
  const Found want = extract(context, tube, tiny);
  const Tensor scan = tube.image.to(device());
  const Tensor lumen = Tensor::zeros(tube.grid.shape(), DType::u8, device());
  context.extract(view_of(scan, tube.grid), view_of(lumen, tube.grid), {}, tiny);
  EXPECT_TRUE(lumen.to_vector<uint8_t>() == want.lumen);

  api::Volume misplaced = view_of(tube.lumen, tube.grid);
  misplaced.memory = DTUNET_GPU;
  EXPECT_EQ(status_of([&] { context.graph(misplaced); }), DTUNET_INVALID_ARGUMENT);
}

TEST_P(Api, ACallbackCancelsAndTheContextGoesOn) {
  struct Heard {
    int64_t calls = 0;
    int answer = 1;
    bool reached_total = false;
  } heard;
  const std::string name = device().name();
  auto options = api::sized<dtunet_context_options>();
  options.device = name.c_str();
  options.user_data = &heard;
  options.progress = [](void* data, int64_t done, int64_t total) {
    auto& so_far = *static_cast<Heard*>(data);
    ++so_far.calls;
    so_far.reached_total = done == total;
    return so_far.answer;
  };
  dtunet_context* context = nullptr;
  ASSERT_EQ(dtunet_context_create(&options, &context), DTUNET_OK);
  const dtunet_model* model = tiny.models[0].get();
  auto given = api::sized<dtunet_extract_options>();
  given.models = &model;
  given.model_count = 1;
  given.mirror = 1;
  const api::Volume scan = view_of(tube.image, tube.grid);
  dtunet_graph* graph = nullptr;
  const auto call = [&] {
    return dtunet_extract(context, &scan, &given, nullptr, nullptr, &graph, nullptr);
  };
  EXPECT_EQ(call(), DTUNET_CANCELLED);
  EXPECT_EQ(heard.calls, 1);
  EXPECT_EQ(graph, nullptr);
  heard.answer = 0;
  EXPECT_EQ(call(), DTUNET_OK);
  EXPECT_TRUE(heard.reached_total);
  dtunet_context_free(context);
  dtunet_graph_free(graph);
}

TEST_P(Api, TheWrapperThrowsWhatACallbackThrew) {
  api::ContextOptions options = here();
  options.progress = [](int64_t, int64_t) { throw std::domain_error("enough"); };
  api::Context context(options);
  EXPECT_THROW(extract(context, tube, tiny), std::domain_error);
  EXPECT_EQ(context.graph(view_of(tube.lumen, tube.grid)).totals().branches, 1);
}

TEST_P(Api, KeepsWithinAnyMemoryLimitOrSaysSo) {
  api::Context unlimited(here());
  const Found want = extract(unlimited, tube, tiny);
  const uint8_t voxel = 1;
  api::Volume dot = view_of(tube.lumen, tube.grid);
  dot = api::dense_volume(&voxel, {1, 1, 1}, std::to_array(dot.affine));
  api::ContextOptions options = here();
  dtunet_status status = DTUNET_OUT_OF_MEMORY;
  int tries = 0;
  for (options.memory_limit = 16 << 10; status == DTUNET_OUT_OF_MEMORY; options.memory_limit *= 2) {
    ASSERT_LT(++tries, 16);
    const int64_t before = allocated_bytes(device());
    reset_peak_allocated_bytes(device());
    api::Context context(options);
    status = status_of([&] { EXPECT_TRUE(extract(context, tube, tiny) == want); });
    EXPECT_LE(peak_allocated_bytes(device()) - before, options.memory_limit);
    if (status == DTUNET_OK) continue;
    EXPECT_NE(std::strstr(dtunet_last_error(), "raise the memory_limit"), nullptr);
    EXPECT_EQ(std::strstr(dtunet_last_error(), "batch"), nullptr);
    EXPECT_EQ(status_of([&] { context.graph(dot); }), DTUNET_OK);
  }
  EXPECT_EQ(status, DTUNET_OK);
  EXPECT_GT(tries, 1);
}

TEST_P(Api, AThousandCallsLeakNothingAndLeaveTheCallerAlone) {
  const Tube small({8, 8, 8}, {0.5, 0.5, 0.5});
  const api::Volume mask = view_of(small.lumen, small.grid);
  const int threads = cpu_threads();
  const int64_t without_context = allocated_bytes(device());
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  {
    api::ContextOptions options = here();
    options.threads = threads == 1 ? 2 : 1;
    api::Context context(options);
    const auto work = [&](int rounds) {
      for (int round = 0; round < rounds; ++round) {
        extract(context, small, tiny);
        context.evaluate(mask, mask);
        status_of([&] { context.extract(mask, {}, {}); });
      }
    };
    work(500);  // fills malloc's caches of each thread, which count as memory in use
    const int64_t tensors = allocated_bytes(device());
    const size_t heap = mallinfo2().uordblks;
    work(1000);
    EXPECT_EQ(allocated_bytes(device()), tensors);
    // Half of what the smallest block a round, of 32 bytes, would add.
    EXPECT_LT(mallinfo2().uordblks, heap + 16'000);
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(allocated_bytes(device()), without_context);
  EXPECT_EQ(cpu_threads(), threads);
}

DTUNET_ON_EACH_DEVICE(Api);

TEST(ApiAfterFork, RefusesTheParentsContextInsteadOfHanging) {
  const Tube tube({8, 8, 8}, {0.5, 0.5, 0.5});
  api::Context context({.device = "cpu"});
  const pid_t child = fork();
  if (child == 0) {
    const dtunet_status status = status_of([&] { context.graph(view_of(tube.lumen, tube.grid)); });
    dtunet_context_free(context.get());
    _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), DTUNET_INVALID_ARGUMENT);
}

// A child has no other threads that could take the signal.
TEST(ApiAfterFork, ANewContextWorksAndLeavesSignalsToTheProgram) {
  const Tube tube({8, 8, 8}, {0.5, 0.5, 0.5});
  const api::Volume mask = view_of(tube.lumen, tube.grid);
  api::Context parents({.device = "cpu", .threads = 2});
  const double length_mm = parents.graph(mask).totals().length_mm;
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    api::Context context({.device = "cpu", .threads = 2});
    const bool same = context.graph(mask).totals().length_mm == length_mm;
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
    kill(getpid(), SIGTERM);
    _exit(same && sigwaitinfo(&awaited, nullptr) == SIGTERM ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace dtunet::test
