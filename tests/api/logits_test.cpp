// The network alone, against the logits that PyTorch gave.

#include <cstring>

#include <gmock/gmock.h>

#include "io/safetensors.hpp"
#include "kernels/volume/permute.hpp"
#include "tests/api/tiny.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::test {
namespace {

class ApiLogits : public OnEachDevice {
 protected:
  /// The first sample [D, H, W], whose three sides differ.
  static Tensor from_pytorch(const std::string& name) {
    const Tensor batch =
        io::read_safetensors(fixture("dtunet4.values.safetensors")).tensors.at(name);
    return batch.slice(0, 1).reshape({batch.size(2), batch.size(3), batch.size(4)});
  }

  /// With PyTorch's shape and strides, and no affine.
  static api::Volume row_major(const Tensor& tensor) {
    api::Volume volume =
        api::dense_volume(tensor.data<float>(), {tensor.size(0), tensor.size(1), tensor.size(2)});
    volume.strides[0] = 4 * tensor.size(1) * tensor.size(2);
    volume.strides[1] = 4 * tensor.size(2);
    volume.strides[2] = 4;
    volume.memory = tensor.device().is_cuda() ? DTUNET_GPU : DTUNET_HOST;
    return volume;
  }

  static api::Context context_in(const char* precision) {
    return api::Context({.device = device().name(), .precision = precision, .threads = 1});
  }

  api::Model model = tiny_model();
  Tensor input = from_pytorch("input");
  Tensor want = from_pytorch("eval/lumen_logits");
};

TEST_P(ApiLogits, MatchPyTorchInEachPrecision) {
  for (const auto& [precision, bound] : {std::pair{"fp32", 1e-4}, std::pair{"bf16", 3e-2}}) {
    const Tensor got = Tensor::zeros(input.shape(), DType::f32);
    context_in(precision).logits(model, row_major(input), row_major(got));
    EXPECT_LT(relative_error(got, want), bound) << precision;
  }
}

TEST_P(ApiLogits, MayOverwriteTheInputInTheDevicesMemory) {
  const Tensor buffer = input.clone().to(device());
  device().synchronize();
  context_in("fp32").logits(model, row_major(buffer), row_major(buffer));
  EXPECT_LT(relative_error(buffer, want), 1e-4);
}

TEST_P(ApiLogits, FollowTheIndicesWhateverTheLayout) {
  const Tensor i_fastest = kernels::permute(input, kernels::AxisMap::reversed_order());
  const api::Volume source =
      api::dense_volume(i_fastest.data<float>(), {input.size(0), input.size(1), input.size(2)});
  // Five bytes from voxel to voxel, so that most are unaligned.
  std::vector<uint8_t> bytes(5 * input.count(), 9);
  api::Volume spaced = row_major(input);
  spaced.data = bytes.data();
  for (int64_t& stride : spaced.strides) stride = stride / 4 * 5;
  context_in("fp32").logits(model, source, spaced);

  const Tensor got = Tensor::zeros(input.shape(), DType::f32);
  for (int64_t i = 0; i < got.count(); ++i) {
    std::memcpy(&got.span<float>()[i], &bytes[5 * i], sizeof(float));
    ASSERT_EQ(bytes[5 * i + 4], 9);
  }
  EXPECT_LT(relative_error(got, want), 1e-4);
}

TEST_P(ApiLogits, RefusalsNameTheWayOut) {
  const api::Context context = context_in("fp32");
  const api::Volume good = row_major(input);
  const auto refuses = [&](const dtunet_model* with, const api::Volume* from, const api::Volume* to,
                           const char* words) {
    EXPECT_EQ(dtunet_logits(context.get(), with, from, to), DTUNET_INVALID_ARGUMENT) << words;
    EXPECT_THAT(dtunet_last_error(), testing::HasSubstr(words));
  };
  for (int axis = 0; axis < 3; ++axis) {
    api::Volume odd = good;
    odd.size[axis] = 12;
    refuses(model.get(), &odd, &odd, "pad or crop each side to a multiple of 8");
  }
  api::Volume bad = good;
  bad.type = DTUNET_UINT8;
  refuses(model.get(), &good, &bad, "must be DTUNET_FLOAT32");
  bad = good;
  bad.size[0] = 8;
  refuses(model.get(), &good, &bad, "has 8 x 24 x 32 voxels, and the input has 16 x 24 x 32");
  bad = good;
  bad.strides[2] = 2;
  refuses(model.get(), &good, &bad, "overlap");
  refuses(nullptr, &good, &good, "model is a null");
  refuses(model.get(), nullptr, &good, "input is a null");
  refuses(model.get(), &good, nullptr, "output is a null");
}

DTUNET_ON_EACH_DEVICE(ApiLogits);

}  // namespace
}  // namespace dtunet::test
