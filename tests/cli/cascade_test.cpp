// The second paper's networks through train, import and extract.

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "models/model_file.hpp"
#include "tests/cli/training_program.hpp"
#include "tests/support/numbers.hpp"

namespace dtunet {
namespace {

using testing::HasSubstr;

class CascadeProgram : public test::TrainingProgram {
 protected:
  Tensor centerline_by(const std::string& model) const {
    const test::Outcome outcome = dtunet(fmt::format(
        "extract data/imagesTr/toy0_0000.nii.gz -o out --centerline network --model {}", model));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return io::read_mask(folder / "out/toy0_0000_centerline.nii.gz").voxels;
  }
};

TEST_F(CascadeProgram, LearnsALumenAndItsSkeleton) {
  const nlohmann::json run = trained(
      kTiny +
      "-o run --recipe cascade --steps 450 --set augmentation=none --set validate_every=450");
  EXPECT_GT(run["mean"]["dice"], 0.85);
  EXPECT_EQ(run["runs"][0]["best_step"], 450);

  const test::ToyCase toy(0);
  // With a spacing a little finer, the line is found on another grid and must survive the way back.
  models::Model finer = models::load_model(folder / "run/model.safetensors");
  finer.settings.spacing_mm = {0.45, 0.45, 0.45};
  finer.settings.spacing_tolerance = 1;
  io::OutputFiles files;
  files.add(folder / "finer", models::encode_model(finer));
  files.commit();
  for (const std::string model :
       {"run/model.safetensors", "finer", "run/model.safetensors --model run/last.safetensors"}) {
    SCOPED_TRACE(model);
    const Tensor line = centerline_by(model);
    const int64_t voxels = kernels::count_foreground(line);
    EXPECT_THAT(voxels, testing::AllOf(testing::Gt(30), testing::Lt(70)));  // two tubes of 24
    EXPECT_EQ(kernels::count_foreground(kernels::logical_and(line, toy.lumen)), voxels);
  }
}

TEST_F(CascadeProgram, EveryBaselineTrains) {
  for (const std::string recipe : {"unet", "unet-cldice-soft", "unet-cldice-euler",
                                   "unet-cldice-boolean", "unet-skeleton-recall"}) {
    EXPECT_GT(trained(fmt::format("{0} --steps 200 --set validate_every=200 --recipe {1} -o {1}",
                                  kTiny, recipe))["mean"]["dice"],
              0.6)
        << recipe;
  }
  const test::Outcome soft = train(kTiny + "-o first --steps 2 --recipe unet-lumen-cldice");
  EXPECT_EQ(soft.status, 0);
  EXPECT_THAT(soft.err, HasSubstr("the widest vessel needs"));
}

TEST_F(CascadeProgram, AUNetCanBeTheFirstNetwork) {
  trained(kTiny + "-o unet --recipe unet --steps 2");
  trained("-o run --recipe cascade --init unet/last.safetensors --steps 2 --set stages=0,1,0");
  const models::Model cascade = models::load_model(folder / "run/last.safetensors");
  for (const auto& [name, tensor] : models::load_model(folder / "unet/last.safetensors").weights) {
    EXPECT_EQ(test::values_of(cascade.weights.at("network_segmentation." + name)),
              test::values_of(tensor));
  }
  EXPECT_EQ(trained("-o more --init run/last.safetensors --steps 1")["recipe"]["stages"],
            nlohmann::json({0, 0, 1}));
  expect_error(train("-o never --recipe cascade --set stages=1,0,1"), 1, "its random weights");
  expect_error(dtunet("extract data/imagesTr/toy0_0000.nii.gz -o out --quiet --centerline network "
                      "--model unet/last.safetensors"),
               1, "no centerline output");
}

TEST_F(CascadeProgram, ImportRecordsWhatTheTensorsCannotTell) {
  const std::string import = fmt::format("import '{}' -o model.safetensors ",
                                         test::fixture("cascade4.weights.safetensors").string());
  expect_error(dtunet(import), 1, "add --skeleton-input");
  const nlohmann::json usual =
      dtunet(import + "--skeleton-input image-probability --json").json()["settings"];
  EXPECT_EQ(usual["architecture"],
            nlohmann::json::parse(
                R"({"name": "cascade", "width": 4, "skeleton_input": "image-probability"})"));
  EXPECT_EQ(usual["intensity"]["kind"], "z-score");
  EXPECT_EQ(usual["windows"]["size"], nlohmann::json({192, 192, 64}));

  EXPECT_EQ(dtunet(import + "--skeleton-input image-logits --patch 8,16,24").status, 0);
  const models::Settings settings = models::load_model(folder / "model.safetensors").settings;
  EXPECT_EQ(settings.architecture.skeleton_input, models::SkeletonInput::image_logits);
  EXPECT_THAT(settings.window, testing::ElementsAre(24, 16, 8));
  expect_error(dtunet(import + "--skeleton-input image-logits --patch 8,20,24"), 1, "8,20,24");
  expect_error(train("-o run --quiet --init model.safetensors --steps 3 --set stages=1,1,1"), 1,
               "takes logits");
}

}  // namespace
}  // namespace dtunet
