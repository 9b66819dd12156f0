// cuDNN and cuBLAS are hundreds of megabytes, which the built-in models must not need.

#include <algorithm>

#include "kernels/conv/engines.hpp"
#include "kernels/conv/hopper/wide_plan.hpp"
#include "models/model_file.hpp"
#include "tensor/gpu.hpp"
#include "tests/cli/program.hpp"

namespace dtunet {
namespace {

using kernels::ConvolutionProblem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// How often the window has been halved before a DTUNet's layer of this name.
int halvings_before(const std::string& name) {
  if (name.starts_with("bridge")) return 3;
  if (name.starts_with("out")) return 0;
  const int level = name.at(name.find_first_of("123")) - '0';
  if (name.starts_with("down")) return level - 1;
  return name.starts_with("up") ? 3 - level : 4 - level;
}

/// A DTUNet's convolutions in inference, but for spatial attention's, which no library gets.
std::vector<ConvolutionProblem> layers_of(const models::Model& model, int64_t batch,
                                          int64_t window) {
  std::vector<ConvolutionProblem> layers;
  for (const auto& [name, weight] : model.weights) {
    if (weight.shape().size() != 5 || weight.size(-1) != 3 || name.ends_with(".sa.conv.weight"))
      continue;
    const bool transposed = name.starts_with("trans");
    const int64_t side = window >> halvings_before(name);
    const auto padded = [](int64_t channels) { return channels == 4 ? 8 : channels; };
    const int64_t inputs = padded(weight.size(transposed ? 0 : 1));
    const int64_t outputs = padded(weight.size(transposed ? 1 : 0));
    const bool joins = inputs > outputs && outputs > 1;
    layers.push_back({transposed ? kernels::ConvMode::transposed : kernels::ConvMode::stride1,
                      batch,
                      {side, side, side},
                      joins ? std::vector{inputs - outputs, outputs} : std::vector{inputs},
                      outputs,
                      outputs == 1 ? 1 : 0.2F,
                      DType::bf16});
  }
  return layers;
}

TEST(BuiltInModels, OurOwnKernelsTakeEveryLayerOnHopper) {
  for (const char* name : {"ct", "mr"}) {
    const models::Model model = models::load_model(name);
    for (const auto& [batch, window] : {std::pair{16, 64}, {16, 48}, {1, 64}, {2, 128}}) {
      const std::vector<ConvolutionProblem> layers = layers_of(model, batch, window);
      EXPECT_EQ(layers.size(), 33);
      for (const ConvolutionProblem& layer : layers) {
        EXPECT_TRUE((kernels::hopper::WidePlan::fits(layer) && hopper_wide_wins(layer)) ||
                    (kernels::hopper::Plan::fits(layer) && hopper_wins(layer)) ||
                    one_channel_supports(layer))
            << layer.kernel_info(name, layer.all_inputs()).name;
      }
    }
  }
}

class Libraries : public test::Program {
 protected:
  /// What the dynamic loader says of the files that it opens.
  std::string opened_by(const std::string& arguments) const {
    const test::Outcome outcome = dtunet(arguments, "LD_DEBUG=files");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  void expect_neither_cudnn_nor_cublas(const std::string& arguments) const {
    EXPECT_THAT(opened_by(arguments), AllOf(HasSubstr("file=libc.so"), Not(HasSubstr("libcudnn")),
                                            Not(HasSubstr("libcublas"))));
  }
};

TEST_F(Libraries, DescribingTheMachineLoadsNone) { expect_neither_cudnn_nor_cublas("info"); }

TEST_F(Libraries, TheBuiltInModelsLoadNoneOnAHopperGpu) {
  if (const std::string why = gpu::obstacle(0); !why.empty()) GTEST_SKIP() << why;
  if (gpu::properties(0).capability != 90) GTEST_SKIP() << "the GPU is not an H100 or H200";
  const std::string extract = "extract scan.nii.gz --device cuda ";
  expect_neither_cudnn_nor_cublas(extract + "--model ct -o ct");
  expect_neither_cudnn_nor_cublas(extract + "--model mr -o mr");
  EXPECT_THAT(opened_by(extract + "--model ct -o fp32 --precision fp32"), HasSubstr("libcudnn"));
}

}  // namespace
}  // namespace dtunet
