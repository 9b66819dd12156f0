#include "kernels/runtime/capture.hpp"

#include <random>

#include <gmock/gmock.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/arena.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

TEST(Arena, BuffersThatLiveTogetherNeverOverlap) {
  std::mt19937 random(1);
  std::vector<Lifetime> buffers;
  int64_t total = 0;
  for (int64_t born = 0; born < 300; ++born) {
    buffers.push_back({static_cast<int64_t>(random() % 100000), born,
                       born + 1 + static_cast<int64_t>(random() % 20)});
    total += buffers.back().bytes;
  }
  const ArenaPlan plan = plan_arena(buffers);
  EXPECT_LT(plan.bytes, total / 8);
  for (size_t a = 0; a < buffers.size(); ++a) {
    EXPECT_EQ(plan.offsets[a] % kAlignment, 0);
    EXPECT_LE(plan.offsets[a] + buffers[a].bytes, plan.bytes);
    for (size_t b = a + 1; b < buffers.size() && buffers[b].born < buffers[a].died; ++b) {
      EXPECT_TRUE(plan.offsets[a] + buffers[a].bytes <= plan.offsets[b] ||
                  plan.offsets[b] + buffers[b].bytes <= plan.offsets[a]);
    }
  }
}

class Captures : public test::OnEachDevice {};

TEST_P(Captures, ReplayFollowsItsInputInTheMemoryOfTwoTensors) {
  const Tensor input = test::noise({1024}, DType::f32, device());
  const auto step = [input] {
    Tensor x = input;
    for (int i = 0; i < 10; ++i) x = leaky_relu(x, 0.9F);
    return x;
  };
  const int64_t before = allocated_bytes(device());
  Capture capture(device(), step);
  EXPECT_EQ(allocated_bytes(device()) - before, 2 * input.bytes());
  EXPECT_EQ(capture.launches().size(), 10);
  for (int replay = 0; replay < 3; ++replay) {  // on a GPU: a plain run, then the graph twice
    input.copy_from(test::noise({1024}, DType::f32));
    EXPECT_EQ(capture.replay().to_vector<float>(), step().to_vector<float>());
  }
}

TEST_P(Captures, WorkOutsideThemRunsAtOnceAndIsNotReplayed) {
  const Tensor input = Tensor::from<float>({-4}, {1}, device());
  Tensor once;
  Capture capture(device(), [&] {
    if (!once.defined()) {
      const OutsideCapture outside;
      once = leaky_relu(input, 0.5F);
    }
    return leaky_relu(once, 0.5F);
  });
  input.copy_from(Tensor::from<float>({100}, {1}));
  EXPECT_THAT(capture.replay().to_vector<float>(), testing::ElementsAre(-1));
}

DTUNET_ON_EACH_DEVICE(Captures);

TEST(Capture, RefusesUpFrontAStepThatNoMemoryHolds) {
  const auto huge = [] { return Tensor::empty({1 << 25, 1 << 25}, DType::u8); };
  EXPECT_THAT(test::error_of([&] { Capture(Device::cpu(), huge); }),
              testing::HasSubstr("needs 1073741824 MiB"));
}

TEST(Capture, RefusesAStepThatChanges) {
  int64_t size = 1;
  const auto growing = [&] { return Tensor::empty({size++}, DType::f32); };
  EXPECT_THAT(test::error_of([&] { Capture(Device::cpu(), growing); }),
              testing::HasSubstr("same tensors"));
}

}  // namespace
}  // namespace dtunet::kernels
