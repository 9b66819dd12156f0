#include "vessel/inference/extractor.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/precision.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/filters.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/resample.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tube.hpp"
#include "vessel/inference/model_choice.hpp"

namespace dtunet::vessel {
namespace {

using kernels::count_foreground;
using test::dice;
using test::Tube;

class Extracting : public test::OnEachDevice {
 protected:
  /// The built-in CT model with smaller windows, which keeps these tests quick.
  static Extractor extractor() {
    models::Model model = models::load_model("ct");
    model.settings.window = {32, 32, 32};
    return {model, {device(), kernels::parse_precision("auto", device())}};
  }

  static Extraction run(Extractor& extract, const Tensor& image, const io::Grid& grid,
                        const Tensor& mask = {}) {
    Stopwatch clock;
    return extract(image, grid, mask, clock);
  }

  static Extraction run(const Tube& tube, const Tensor& mask = {}) {
    Extractor extract = extractor();
    return run(extract, tube.image, tube.grid, mask);
  }
};

TEST_P(Extracting, FindsATubeAndItsAxis) {
  const Tube tube({44, 40, 36}, {0.5, 0.5, 0.5});
  const Extraction found = run(tube);
  EXPECT_GT(dice(found.lumen, tube.lumen), 0.8);
  EXPECT_EQ(found.facts.components, 1);
  EXPECT_FALSE(found.facts.resampled);
  EXPECT_EQ(found.facts.lumen_voxels, count_foreground(found.lumen));
  EXPECT_NEAR(found.facts.centerline_voxels, 44, 8);
  EXPECT_LT(tube.mean_mm_from_axis(found.centerline), 0.4);
}

TEST_P(Extracting, AStenosisOfEightyPercentDoesNotCutAnArtery) {
  // An artery of 4 mm, drawn on voxels of an eighth of a millimetre, then sampled and blurred.
  constexpr kernels::Extent kFine{128, 128, 192};
  const Tensor fine = Tensor::empty(kFine.shape(), DType::f32);
  for (int at = 0; float& value : fine.span<float>()) {
    const int row = at / 192;
    const int slice = row / 128;
    const double along = (at++ % 192 - 96) / 8.0;
    const double narrowing = std::abs(along) < 4 ? std::pow(std::cos(along * M_PI / 8), 2) : 0;
    const double off_axis = std::hypot((row % 128 - 64) / 8.0 - 0.2 * along, (slice - 64) / 8.0);
    value = off_axis < 2 * (1 - 0.8 * narrowing) ? 350 : 40;
  }
  const io::Grid grid{{48, 32, 32}, io::Affine::scaling({0.5, 0.5, 0.5})};
  const Tensor image = kernels::blurred(kernels::resample(fine, {32, 32, 48}), {0.9F, 0.9F, 0.9F});
  Extractor extract = extractor();
  const Extraction found = run(extract, image, grid);
  EXPECT_EQ(found.facts.components, 1);
  EXPECT_GT(found.facts.centerline_voxels, 38);
}

TEST_P(Extracting, TakesVesselsAloneWithoutBeingToldTheModality) {
  const Tube tube({60, 56, 52}, {0.5, 0.5, 0.5});
  const Tensor alone = kernels::masked(tube.image, tube.lumen);
  Extractor extract(models::load_model(ModelChoice(alone, nullptr).builtin()),
                    {device(), kernels::parse_precision("auto", device())});
  EXPECT_GT(dice(run(extract, alone, tube.grid).lumen, tube.lumen), 0.8);
}

TEST_P(Extracting, KeepsAComponentWholeOrNotAtAllByItsSeeds) {
  const Tube tube({44, 40, 36}, {0.5, 0.5, 0.5});
  const auto voxels_with = [&](double seed_threshold) {
    models::Model model = models::load_model("ct");
    model.settings.seed_threshold = seed_threshold;
    Extractor extract(model, {device(), kernels::parse_precision("auto", device())});
    return run(extract, tube.image, tube.grid).facts.lumen_voxels;
  };
  const int64_t all = voxels_with(0);
  EXPECT_GT(all, 0);
  EXPECT_EQ(voxels_with(0.9), all);
  EXPECT_EQ(voxels_with(1), 0);
}

TEST_P(Extracting, ResamplesFineAndThickVoxelsAndAnswersOnTheScansGrid) {
  Extractor extract(models::load_model("ct"),
                    {device(), kernels::parse_precision("auto", device())});
  for (const Tube& tube :
       {Tube({100, 90, 80}, {0.2, 0.2, 0.2}), Tube({44, 40, 14}, {0.5, 0.5, 1.25})}) {
    const Extraction found = run(extract, tube.image, tube.grid);
    EXPECT_TRUE(found.facts.resampled);
    EXPECT_GT(dice(found.lumen, tube.lumen), 0.8);
    EXPECT_LT(tube.mean_mm_from_axis(found.centerline), 0.6) << tube.grid.size[2];
  }
}

TEST_P(Extracting, GivesTheSameVesselsInAll48Orientations) {
  const Tube tube({30, 27, 24}, {0.5, 0.55, 0.6});
  Extractor extract = extractor();
  const Extraction want = run(extract, tube.image, tube.grid);
  ASSERT_GT(want.facts.centerline_voxels, 20);
  for (const kernels::AxisMap& map : kernels::AxisMap::all()) {
    const Extraction got =
        run(extract, kernels::permute(tube.image, map), permuted(tube.grid, map));
    EXPECT_EQ(dice(got.lumen, kernels::permute(want.lumen, map)), 1);
    EXPECT_EQ(dice(got.centerline, kernels::permute(want.centerline, map)), 1);
  }
}

TEST_P(Extracting, TakesNanAndScannerPaddingForBackground) {
  const Tube tube({44, 40, 36}, {0.5, 0.5, 0.5});
  const auto with_padding = [&](float value) {
    std::ranges::fill(tube.image.slice(0, 4).span<float>(), value);
    return run(tube).lumen;
  };
  const Tensor with_air = with_padding(-1000);
  EXPECT_GT(dice(with_air, tube.lumen), 0.8);
  EXPECT_EQ(dice(with_padding(NAN), with_air), 1);
  EXPECT_EQ(dice(with_padding(-3024), with_air), 1);
}

TEST_P(Extracting, PaddingAndGainChangeNothing) {
  const Tube tube({44, 40, 36}, {0.5, 0.5, 0.5});
  Extractor extract(models::load_model("mr"),
                    {device(), kernels::parse_precision("auto", device())});
  const Tensor scan = kernels::affine(tube.image, 1, 60);
  const Tensor want = run(extract, scan, tube.grid).lumen;
  EXPECT_GT(dice(want, tube.lumen), 0.8);
  EXPECT_GT(dice(run(extract, kernels::affine(scan, 0.01, 0), tube.grid).lumen, want), 0.995);

  const kernels::Box inside{30, 11, 25, kernels::Extent::of(scan)};
  const Tensor padded = kernels::uncrop(scan, inside, {80, 70, 90});
  const Tensor got = run(extract, padded, {{90, 70, 80}, tube.grid.to_world}).lumen;
  EXPECT_GT(dice(kernels::crop(got, inside), want), 0.995);
}

TEST_P(Extracting, FindsTheSameWidthAtAnyContrastAndVoxelSize) {
  Extractor extract(models::load_model("ct"),
                    {device(), kernels::parse_precision("auto", device())});
  for (const double mm : {0.3, 0.34, 0.43, 0.45, 0.75, 0.8}) {
    const int64_t side = std::lround(20 / mm);
    const Tube tube({side, side, side}, {mm, mm, mm});
    for (const double gain : {0.4, 2.7}) {  // blood of 164 and 877 HU
      const Tensor scan = kernels::affine(tube.image, gain, 40 * (1 - gain));
      EXPECT_GT(dice(run(extract, scan, tube.grid).lumen, tube.lumen), 0.8) << mm << ' ' << gain;
    }
  }
}

TEST_P(Extracting, StaysInsideAGivenMask) {
  const Tube tube({80, 40, 36}, {0.5, 0.5, 0.5});
  const kernels::Box left{0, 0, 0, {36, 40, 30}};
  const Tensor mask = kernels::uncrop(
      Tensor::from(std::vector<uint8_t>(left.extent.voxels(), 9), left.extent.shape()), left,
      kernels::Extent::of(tube.image));
  const Extraction found = run(tube, mask);
  EXPECT_EQ(found.facts.mask, MaskKind::given);
  EXPECT_EQ(count_foreground(kernels::crop(found.lumen, left)), found.facts.lumen_voxels);
  EXPECT_GT(dice(kernels::crop(found.lumen, left), kernels::crop(tube.lumen, left)), 0.8);
  EXPECT_THAT(test::error_of([&] { run(tube, Tensor::zeros(mask.shape(), DType::u8)); }),
              testing::HasSubstr("inside the mask"));
}

TEST_P(Extracting, WorksOnOneSlice) {
  const Tube tube({70, 40, 1}, {0.5, 0.5, 0.5});
  const Extraction found = run(tube);
  EXPECT_EQ(found.lumen.shape(), tube.image.shape());
  EXPECT_EQ(found.centerline.shape(), tube.image.shape());
  EXPECT_GT(found.facts.windows, 0);
}

TEST_P(Extracting, RefusesUpFrontWhatNoMemoryHolds) {
  Tube tube({44, 40, 36}, {0.5, 0.5, 0.5});
  tube.grid.to_world = io::Affine::scaling({500, 500, 500});
  Extractor extract(models::load_model("mr"), {device()});
  const Tensor everywhere =
      Tensor::from(std::vector<uint8_t>(tube.image.count(), 1), tube.image.shape());
  EXPECT_THAT(test::error_of([&] { run(extract, tube.image, tube.grid, everywhere); }),
              testing::HasSubstr("MB of memory"));
}

TEST_P(Extracting, RefusesASpacingInMetres) {
  Tube tube({44, 40, 36}, {0.5, 0.5, 0.5});
  tube.grid.to_world = io::Affine::scaling({5e-4, 5e-4, 5e-4});
  EXPECT_THAT(test::error_of([&] { run(tube); }), testing::HasSubstr("millimetres"));
}

DTUNET_ON_EACH_DEVICE(Extracting);

}  // namespace
}  // namespace dtunet::vessel
