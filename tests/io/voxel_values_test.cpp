// What the numbers in a volume mean. All volumes are synthetic.

#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "io/volume/mask_values.hpp"
#include "io/volume/volume.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kSide = 24;
constexpr double kRadius = 4.3;

/// `value(depth)` in each voxel, for its depth inside an oblique rod.
template <class T, class Value>
std::vector<T> rod(Value value) {
  std::vector<T> voxels;
  for (int i = 0; i < kSide * kSide * kSide; ++i) {
    const int x = i % kSide, y = i / kSide % kSide, z = i / kSide / kSide;
    voxels.push_back(static_cast<T>(value(kRadius - std::hypot(x - 9.2 - 0.21 * z, y - 11.4))));
  }
  return voxels;
}

double blurred(double depth) { return 1 / (1 + std::exp(-3 * depth)); }

class VoxelValues : public testing::Test {
 protected:
  template <class T>
  std::filesystem::path saved(int type, const std::vector<T>& voxels) {
    file.dim = {kSide, kSide, kSide};
    file.set_voxels(type, voxels);
    test::write_file(folder / "x.nii", file.whole());
    return folder / "x.nii";
  }

  template <class Value>
  std::vector<uint8_t> mask_of(Value value) {
    return read_mask(saved(16, rod<float>(value))).voxels.template to_vector<uint8_t>();
  }

  test::TempFolder folder;
  test::NiftiFile file;
  const std::vector<uint8_t> inside = rod<uint8_t>([](double depth) { return depth >= 0; });
};

TEST_F(VoxelValues, ProbabilitiesAndResampledMasksAreCutAtHalf) {
  EXPECT_EQ(mask_of(blurred), inside);
  EXPECT_EQ(mask_of([](double depth) { return 1.2 * blurred(depth) - 0.1; }), inside);
  EXPECT_EQ(mask_of([](double depth) { return std::round(255 * blurred(depth)); }), inside);
  EXPECT_EQ(mask_of([](double depth) { return depth < -6 ? NAN : blurred(depth); }), inside);
  EXPECT_THAT(mask_of([](double depth) { return 0.3 * blurred(depth); }), testing::Each(0));
}

TEST_F(VoxelValues, LabelsCountWhateverTheirNumbersAndRounding) {
  EXPECT_EQ(mask_of([](double depth) { return depth > 2 ? 300 : depth >= 0 ? 7 : 0; }), inside);
  EXPECT_EQ(mask_of([](double depth) { return depth >= 0 ? 1.00002 : 1.5e-5; }), inside);
  EXPECT_EQ(mask_of([](double depth) { return depth >= 0 ? 0.25 : 0; }), inside);

  const Tensor labels = Tensor::from<float>({-1e-5, 1.00002, 2.99998, NAN}, {1, 1, 4});
  round_labels(labels);
  EXPECT_THAT(labels.to_vector<float>(), ElementsAre(0, 1, 3, 0));
  EXPECT_THAT(test::error_of([] { round_labels(Tensor::from<float>({1, 1.5}, {1, 1, 2})); }),
              HasSubstr("holds 1.5"));
}

TEST_F(VoxelValues, ScansLogitsAndSignedLabelsAreNoMasks) {
  std::mt19937 random(1);
  const auto scan = [&](double depth) { return 100 + 400 * blurred(depth) + random() % 30; };
  const auto refusal = [&](auto value) { return test::error_of([&] { mask_of(value); }); };
  for (const std::string& message : {refusal([&](double depth) { return std::round(scan(depth)); }),
                                     refusal([&](double depth) { return scan(depth) / 530; }),
                                     refusal([](double depth) { return 3 * depth; }),
                                     refusal([](double depth) { return depth >= 0 ? 1 : -1; })}) {
    EXPECT_THAT(message, AllOf(HasSubstr("x.nii: its values"), HasSubstr("--mask-threshold")));
  }
  const Tensor logits =
      Tensor::from(rod<float>([](double depth) { return 3 * depth; }), {kSide, kSide, kSide});
  make_labels(logits, 0, "");
  EXPECT_EQ(foreground_of(logits).to_vector<uint8_t>(), inside);
}

TEST_F(VoxelValues, IntensitiesOfTheWrongSignAreUnwrapped) {
  const auto mra = [](double depth) { return std::round(8000 + 34000 * blurred(depth)); };
  const auto ct = [](double depth) { return std::round(-1000 + 1300 * blurred(depth)); };
  for (const bool big_endian : {false, true}) {
    file.big_endian = big_endian;
    const Volume wrapped = read_volume(saved(4, rod<uint16_t>(mra)));
    EXPECT_EQ(wrapped.voxels.to_vector<float>(), rod<float>(mra));
    EXPECT_THAT(wrapped.warnings, ElementsAre(HasSubstr("wrap around")));
    EXPECT_EQ(read_volume(saved(512, rod<int16_t>(ct))).voxels.to_vector<float>(), rod<float>(ct));
  }
}

TEST_F(VoxelValues, IntensitiesThatUseTheWholeRangeStay) {
  const auto expect_kept = [&]<class T>(int type, const std::vector<T>& voxels) {
    const Volume volume = read_volume(saved(type, voxels));
    EXPECT_EQ(volume.voxels.to_vector<float>(), std::vector<float>(voxels.begin(), voxels.end()));
    EXPECT_THAT(volume.warnings, IsEmpty());
  };
  expect_kept(4, rod<int16_t>([](double depth) { return depth > -3 ? 20000 + depth : -32768; }));
  expect_kept(4, rod<int16_t>([](double depth) { return -32000 + 64000 * blurred(depth); }));
  expect_kept(512, rod<uint16_t>([](double depth) { return 65000 * blurred(depth); }));
  expect_kept(512, rod<uint16_t>([](double depth) { return depth > 0 ? 65000 : 0; }));
}

}  // namespace
}  // namespace dtunet::io
