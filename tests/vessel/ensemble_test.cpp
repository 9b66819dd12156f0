#include <cmath>

#include <gmock/gmock.h>

#include "kernels/volume/accumulate.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tube.hpp"
#include "vessel/inference/extractor.hpp"

namespace dtunet::vessel {
namespace {

using models::Model;

class Ensemble : public test::OnEachDevice {
 protected:
  /// It gives every voxel this probability.
  static Model constant(float probability, double threshold = 0.5) {
    Model model = models::import_weights(test::fixture("dtunet4.weights.safetensors"),
                                         {.modality = models::Modality::mr});
    model.weights.at("out.weight") =
        Tensor::zeros(model.weights.at("out.weight").shape(), DType::f32);
    model.weights.at("out.bias") =
        Tensor::from<float>({std::log(probability / (1 - probability))}, {1});
    model.settings.window = {16, 16, 16};
    model.settings.threshold = threshold;
    return model;
  }

  Extraction run(const std::vector<Model>& models) const {
    Stopwatch clock;
    return Extractor(models, {device()})(tube.image, tube.grid, {}, clock);
  }

  test::Tube tube{{32, 32, 32}, {0.5, 0.5, 0.5}};
};

TEST_P(Ensemble, ThresholdsTheMeanProbabilityAsTheFirstModelSays) {
  // The mean of the logits would give 0.60, and a vote one third.
  const auto voxels_above = [&](double threshold) {
    return run({constant(0.2F, threshold), constant(0.97F, 0.01), constant(0.3F, 0.99)})
        .facts.lumen_voxels;
  };
  EXPECT_EQ(voxels_above(0.485), tube.image.count());
  EXPECT_EQ(voxels_above(0.495), 0);
}

TEST_P(Ensemble, EachModelSeesTheScanInItsOwnWay) {
  Model fine = models::load_model("ct");
  fine.settings.window = {32, 32, 32};
  // It resamples, and its crop is only the box around the bright tube.
  Model coarse = constant(0.5F);
  coarse.settings.modality = models::Modality::ct;
  coarse.settings.intensity = {models::IntensityScaling::Kind::fixed, 150, 850};
  coarse.settings.spacing_mm = {{1, 1, 1}};

  const Extraction alone = run({fine});
  const Extraction both = run({fine, coarse});
  EXPECT_FALSE(alone.facts.resampled);
  EXPECT_TRUE(both.facts.resampled);
  EXPECT_GT(alone.facts.lumen_voxels, 500);
  // (p + 1/2) / 2 is above a half where p is.
  EXPECT_EQ(both.lumen.to_vector<uint8_t>(), alone.lumen.to_vector<uint8_t>());
}

TEST_P(Ensemble, KeepsWhatAnyOfItsModelsIsSureOf) {
  const auto voxels_with = [&](float first, float second) {
    std::vector<Model> both{constant(first), constant(second)};
    for (Model& model : both) model.settings.seed_threshold = 0.9;
    return run(both).facts.lumen_voxels;
  };
  EXPECT_EQ(voxels_with(0.8F, 0.8F), 0);
  EXPECT_EQ(voxels_with(0.6F, 0.95F), tube.image.count());
}

TEST_P(Ensemble, RefusesAnotherModality) {
  Model ct = constant(0.5F);
  ct.settings.modality = models::Modality::ct;
  EXPECT_THAT(test::error_of([&] { run({constant(0.5F), ct}); }), testing::HasSubstr("in ct"));
}

TEST_P(Ensemble, APartIsAddedAtItsBox) {
  const Tensor sum = Tensor::from(std::vector<float>(12, 1), {2, 2, 3}, device());
  kernels::accumulate(sum, Tensor::from<float>({2, 4, 6, 8}, {1, 2, 2}, device()),
                      {1, 0, 1, {1, 2, 2}}, 0.5F);
  EXPECT_THAT(sum.to_vector<float>(), testing::ElementsAre(1, 1, 1, 1, 1, 1, 1, 2, 3, 1, 4, 5));
}

DTUNET_ON_EACH_DEVICE(Ensemble);

}  // namespace
}  // namespace dtunet::vessel
