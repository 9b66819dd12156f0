#include "io/safetensors.hpp"
#include "kernels/nn/elementwise.hpp"
#include "models/model_file.hpp"
#include "tests/cli/program.hpp"
#include "tests/support/numbers.hpp"

namespace dtunet {
namespace {

class Export : public test::Program {
 protected:
  static io::TensorFile weights_of(const std::string& network) {
    return io::read_safetensors(test::fixture(network + ".weights.safetensors"));
  }
  void write(const std::string& name, std::span<const std::byte> bytes) const {
    io::OutputFiles files;
    files.add(folder / name, bytes);
    files.commit();
  }
};

TEST_F(Export, GivesPyTorchsStateDictInFp32) {
  for (const std::string network : {"dtunet4", "cascade4"}) {
    for (const DType stored : {DType::f32, DType::bf16, DType::f64}) {
      io::TensorFile given = weights_of(network);
      for (auto& [name, tensor] : given.tensors) tensor = kernels::convert(tensor, stored);
      write("in.safetensors", io::encode_safetensors(given));
      const std::string fed = network == "cascade4" ? " --skeleton-input image-logits" : "";
      ASSERT_EQ(dtunet("import in.safetensors -o model.safetensors" + fed).status, 0);
      ASSERT_EQ(dtunet("export model.safetensors -o out.safetensors").status, 0);

      const io::TensorFile exported = io::read_safetensors(folder / "out.safetensors");
      EXPECT_TRUE(exported.metadata.empty());
      size_t batch_norms = 0;
      for (const auto& [name, tensor] : given.tensors) {
        const Tensor& got = exported.tensors.at(name);
        EXPECT_EQ(got.dtype(), DType::f32);
        EXPECT_EQ(got.shape(), tensor.shape());
        EXPECT_EQ(test::values_of(got), test::values_of(tensor));
        if (!name.ends_with(".running_mean")) continue;
        const Tensor& count =
            exported.tensors.at(name.substr(0, name.rfind('.')) + ".num_batches_tracked");
        EXPECT_EQ(count.rank(), 0);
        EXPECT_EQ(count.to_vector<int64_t>(), std::vector<int64_t>{0});
        ++batch_norms;
      }
      EXPECT_EQ(exported.tensors.size(), given.tensors.size() + batch_norms);
    }
  }
}

TEST_F(Export, ABuiltInModelComesBackWithItsSettings) {
  const auto exported = dtunet("export mr -o w.safetensors --json").json();
  EXPECT_EQ(exported["settings"]["intensity"]["kind"], "tissue");
  ASSERT_EQ(dtunet("import w.safetensors -o back.safetensors --like mr").status, 0);
  const models::Model back = models::load_model(folder / "back.safetensors");
  models::Model builtin = models::load_model("mr");
  builtin.settings.description.clear();
  EXPECT_EQ(back.settings, builtin.settings);
  for (const auto& [name, tensor] : builtin.weights)
    EXPECT_EQ(test::values_of(back.weights.at(name)), test::values_of(tensor));
}

TEST_F(Export, ImportLikeAModelKeepsWhatNoOptionSets) {
  models::Model model = models::import_weights(
      test::fixture("cascade4.weights.safetensors"),
      {.skeleton_input = models::SkeletonInput::image_logits, .zero_outside_mask = true});
  model.settings.threshold = 0.25;
  write("model.safetensors", models::encode_model(model));
  ASSERT_EQ(dtunet("export model.safetensors -o w.safetensors").status, 0);
  const std::string import_like = "import w.safetensors --like model.safetensors ";
  ASSERT_EQ(dtunet(import_like + "-o back.safetensors --spacing 2").status, 0);
  model.settings.spacing_mm = {2, 2, 2};
  EXPECT_EQ(models::load_model(folder / "back.safetensors").settings, model.settings);
  expect_error(dtunet(import_like + "-o back.safetensors --modality ct"), 2, "--like");
  expect_error(dtunet(import_like + "-o model.safetensors"), 1, "model.safetensors");
  expect_error(dtunet("export model.safetensors -o model.safetensors"), 1, "model.safetensors");
}

TEST_F(Export, ADtunetForCtIsImportedAsThePaperTrainedIt) {
  write("w.safetensors", io::encode_safetensors(weights_of("dtunet4")));
  for (const auto& [options, zeroed] :
       {std::pair("", true), {"--no-zero-outside-mask", false}, {"--modality mr", false}}) {
    const auto outcome = dtunet(std::string("import w.safetensors -o m --json ") + options);
    EXPECT_EQ(outcome.json()["settings"]["zero_outside_mask"], zeroed) << options;
  }
}

TEST_F(Export, APthInEitherDirectionIsToldWhatToDo) {
  write("model.pth", io::bytes_of("PK\x03\x04 as torch.save begins"));
  for (const std::string call :
       {"import model.pth -o m.safetensors", "extract scan.nii.gz -o out --model model.pth",
        "export model.pth -o w.safetensors"}) {
    expect_error(dtunet(call), 1, "safetensors.torch.save_file");
  }
  expect_error(dtunet("export ct -o ct.pth"), 2, "torch.save");
  EXPECT_FALSE(std::filesystem::exists(folder / "ct.pth"));
}

}  // namespace
}  // namespace dtunet
