#include "tensor/tensor.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/support.hpp"

namespace dtunet {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

class Tensors : public test::OnEachDevice {};

TEST_P(Tensors, ViewsShareAndClonesDoNot) {
  const Tensor whole = Tensor::from<float>({1, 2, 3, 4, 5, 6}, {3, 2}, device());
  const Tensor copy = whole.clone();
  whole.slice(1, 2).reshape({2}).copy_from(Tensor::from<float>({8, 9}, {2}));
  EXPECT_THAT(whole.to_vector<float>(), ElementsAre(1, 2, 8, 9, 5, 6));
  EXPECT_THAT(copy.to_vector<float>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_P(Tensors, AViewKeepsItsMemoryAliveAndCounted) {
  const int64_t before = allocated_bytes(device());
  reset_peak_allocated_bytes(device());
  Tensor view = Tensor::zeros({1000}, DType::f32, device()).slice(998, 1000);
  EXPECT_EQ(allocated_bytes(device()), before + 4000);
  EXPECT_THAT(view.to_vector<float>(), ElementsAre(0, 0));
  view = {};
  EXPECT_EQ(allocated_bytes(device()), before);
  EXPECT_EQ(peak_allocated_bytes(device()), before + 4000);
}

TEST_P(Tensors, MoreMemoryThanThereIsGetsAnErrorWithTheSize) {
  EXPECT_THAT(error_of([] { Tensor::empty({1 << 25, 1 << 25}, DType::u8, device()); }),
              HasSubstr("1073741824 MiB"));
}

DTUNET_ON_EACH_DEVICE(Tensors);

TEST(Tensor, ErrorsNameTheValue) {
  const Tensor x = Tensor::zeros({2, 3}, DType::f32);
  EXPECT_THAT(error_of([&] { x.reshape({4, 2}); }), HasSubstr("[4, 2]"));
  EXPECT_THAT(error_of([&] { x.slice(1, 3); }), HasSubstr("1 to 3"));
  EXPECT_THAT(error_of([&] { x.data<uint8_t>(); }), HasSubstr("u8"));
  EXPECT_THAT(error_of([] { Tensor::empty({-1}, DType::u8); }), HasSubstr("[-1]"));
  EXPECT_THAT(error_of([] { Tensor::empty({1LL << 40, 1LL << 40}, DType::u8); }),
              HasSubstr("shape"));
}

TEST(Tensor, OffsetsReachBeyond2To31Elements) {
  const Tensor huge = Tensor::empty({3, 1 << 30}, DType::u8);  // only the touched page gets memory
  huge.slice(2, 3).span<uint8_t>().back() = 7;
  EXPECT_EQ(huge.span<uint8_t>()[(3LL << 30) - 1], 7);
}

TEST(BFloat16, RoundsToNearestEvenAndKeepsRangeAndNan) {
  EXPECT_EQ(BFloat16(1 + 0x1p-8F), 1.0F);
  EXPECT_EQ(BFloat16(1 + 0x3p-8F), 1 + 0x1p-6F);
  EXPECT_EQ(BFloat16(1 + 0x1.1p-8F), 1 + 0x1p-7F);
  EXPECT_EQ(BFloat16(-0x1p100F), -0x1p100F);
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(NAN))));
}

TEST(Float16, DecodesEveryClassOfValue) {
  EXPECT_EQ(Float16{0xc100}, -2.5F);
  EXPECT_EQ(Float16{0x7bff}, 65504.0F);
  EXPECT_EQ(Float16{0x0001}, 0x1p-24F);
  EXPECT_EQ(Float16{0xfc00}, -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16{0x7e00})));
}

TEST(Device, ParsesItsNames) {
  EXPECT_EQ(Device::parse("cpu"), Device::cpu());
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cuda:0x", ""})
    EXPECT_FALSE(Device::is_name(name)) << name;
  EXPECT_THAT(error_of([] { Device::parse("cuda:999"); }), HasSubstr("cannot use cuda:999"));
}

}  // namespace
}  // namespace dtunet
