#include "models/model_file.hpp"

#include <cmath>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "io/files/output_files.hpp"
#include "io/safetensors.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::models {
namespace {

using test::error_of;
using testing::AllOf;
using testing::HasSubstr;

class ModelFiles : public testing::Test {
 protected:
  std::string saved(const io::Bytes& bytes) {
    io::OutputFiles files;
    files.add(folder / "file.safetensors", bytes);
    files.commit();
    return folder / "file.safetensors";
  }
  Model imported() {
    return import_weights(saved(io::encode_safetensors(state)), {.modality = Modality::mr});
  }
  io::TensorFile model_file() { return io::parse_safetensors(encode_model(imported()), "model"); }
  std::string error_of_loading(const io::TensorFile& file) {
    return error_of([&] { load_model(saved(io::encode_safetensors(file))); });
  }

  test::TempFolder folder;
  io::TensorFile state = io::read_safetensors(test::fixture("dtunet4.weights.safetensors"));
};

TEST_F(ModelFiles, KeepEverySettingAndWeight) {
  Model model = imported();
  EXPECT_EQ(model.settings.architecture.width, 4);
  model.settings.description = "<b>=1+1 \"é\"";
  model.settings.spacing_mm.reset();
  model.settings.window = {8, 16, 24};
  model.settings.smoothing_voxels = 0.25;
  model.settings.seed_threshold = 0.75;
  const Model loaded = load_model(saved(encode_model(model)));
  EXPECT_EQ(loaded.settings, model.settings);
  ASSERT_EQ(loaded.weights.size(), state.tensors.size());
  for (const auto& [name, tensor] : state.tensors)
    EXPECT_EQ(test::values_of(loaded.weights.at(name)), test::values_of(tensor));
}

TEST_F(ModelFiles, ImportTakesAStateDictAsPyTorchSavesIt) {
  const io::Bytes clean = encode_model(imported());
  layers::StateDict wrapped{
      {"module.down_1.0.bn1.num_batches_tracked", Tensor::zeros({}, DType::i64)}};
  for (const auto& [name, tensor] : state.tensors) wrapped["module." + name] = tensor;
  state.tensors = wrapped;
  EXPECT_EQ(encode_model(imported()), clean);
}

TEST_F(ModelFiles, ImportNamesTheFaultyTensor) {
  const auto error_with = [&](const std::string& name, const Tensor& tensor) {
    const io::TensorFile intact = state;
    if (tensor.defined()) {
      state.tensors[name] = tensor;
    } else {
      state.tensors.erase(name);
    }
    std::string message = error_of([&] { imported(); });
    state = intact;
    return message;
  };
  EXPECT_THAT(error_with("up_22.1.conv1.bias", {}),
              AllOf(HasSubstr("file.safetensors"), HasSubstr("up_22.1.conv1.bias is missing")));
  EXPECT_THAT(error_with("out.weight", {}), HasSubstr("not the weights of a DTUNet"));
  EXPECT_THAT(error_with("out.bias", Tensor::zeros({2}, DType::f32)),
              HasSubstr("out.bias has the shape [2]"));
  EXPECT_THAT(error_with("out.bias", Tensor::from<float>({NAN}, {1})),
              HasSubstr("out.bias holds NaN"));
  EXPECT_THAT(error_with("down_1.0.bn1.running_var", Tensor::from<float>({1, -1}, {2})),
              HasSubstr("negative variance"));
  EXPECT_THAT(error_with("fb4.weight", Tensor::zeros({1}, DType::f32)),
              HasSubstr("fb4.weight is no part"));
}

TEST_F(ModelFiles, WeightsAndModelsAreNotTakenForEachOther) {
  EXPECT_THAT(error_of_loading(state), HasSubstr("dtunet import"));
  state = model_file();
  EXPECT_THAT(error_of([&] { imported(); }), HasSubstr("model file already"));
}

TEST_F(ModelFiles, ANewerFormatIsRefused) {
  io::TensorFile file = model_file();
  file.metadata["dtunet.format_version"] = "2";
  EXPECT_THAT(error_of_loading(file), HasSubstr("update dtunet"));
}

TEST_F(ModelFiles, AFaultySettingIsNamed) {
  const io::TensorFile intact = model_file();
  const std::vector<std::pair<std::string, nlohmann::json>> faults{
      {"/windows/size", {64, 60, 64}}, {"/windows/overlap", 1}, {"/threshold", "half"},
      {"/intensity/high", 0.5},        {"/spacing_mm", -1},     {"/architecture/width", 0},
      {"/smoothing_voxels", 2}};
  for (const auto& [path, value] : faults) {
    io::TensorFile file = intact;
    nlohmann::json settings = nlohmann::json::parse(file.metadata["dtunet.settings"]);
    settings[nlohmann::json::json_pointer(path)] = value;
    file.metadata["dtunet.settings"] = settings.dump();
    EXPECT_THAT(error_of_loading(file), HasSubstr(path));
  }
}

TEST(BuiltInModels, SayWhatTheyAre) {
  for (const Modality modality : {Modality::ct, Modality::mr}) {
    const Settings settings = load_model(std::string(name_of(modality))).settings;
    EXPECT_EQ(settings.modality, modality);
    EXPECT_EQ(settings.brain_mask, modality == Modality::ct);
    EXPECT_THAT(settings.description,
                AllOf(HasSubstr("synthetic"), HasSubstr("Not a medical device")));
  }
}

}  // namespace
}  // namespace dtunet::models
