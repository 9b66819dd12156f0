#include <cmath>

#include <gmock/gmock.h>

#include "io/volume/volume.hpp"
#include "tensor/error.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

using test::NiftiFile;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

Volume read_contents(const std::string& contents) {
  const test::TempFolder folder;
  test::write_file(folder / "x.nii", contents);
  return read_volume(folder / "x.nii");
}

std::string encoded(const std::string& name, const Tensor& voxels, const Volume& like) {
  return std::string(text_of(encode_volume(name, voxels, like)));
}

void expect_corner(const Volume& volume, const Point& expected) {
  EXPECT_THAT(volume.grid.to_world({2, 1, 1}), Pointwise(DoubleNear(1e-5), expected));
}

/// A quarter turn about z with k mirrored: voxel (2, 1, 1) is at (0.25, 3, 1).
NiftiFile with_qform() {
  NiftiFile file;
  file.qform_code = 1;
  file.pixdim[0] = -1;
  file.quaternion_and_offset = {0, 0, std::sqrt(0.5), 1, 2, 3};
  return file;
}

TEST(NiftiOrientation, IsOpenWithoutEitherFormAndWhereTheyMirrorEachOther) {
  NiftiFile file = with_qform();
  EXPECT_THROW(expect_oriented(read_contents(file.whole())), Error);
  file.pixdim[0] = 1;
  EXPECT_TRUE(read_contents(file.whole()).is_oriented);
  file.sform_code = 0;
  EXPECT_TRUE(read_contents(file.whole()).is_oriented);
  file.qform_code = 0;
  EXPECT_FALSE(read_contents(file.whole()).is_oriented);
}

TEST(NiftiGeometry, ShearIsKept) {
  NiftiFile file;
  file.sform[1] = 0.01;
  const Volume volume = read_contents(file.whole());
  expect_corner(volume, {11.01, 20.75, 32});
  EXPECT_THAT(volume.warnings, IsEmpty());
}

TEST(NiftiGeometry, QformAloneOrAgreeing) {
  NiftiFile file = with_qform();
  file.sform = {0, -0.75, 0, 1, 0.5, 0, 0, 2, 0, 0, -2, 3};
  EXPECT_THAT(read_contents(file.whole()).warnings, IsEmpty());
  file.sform_code = 0;
  file.sform = {};
  const Volume volume = read_contents(file.whole());
  expect_corner(volume, {0.25, 3, 1});
  EXPECT_THAT(volume.warnings, IsEmpty());
}

TEST(NiftiGeometry, SformWinsWithAWarning) {
  const Volume volume = read_contents(with_qform().whole());
  expect_corner(volume, {11, 20.75, 32});
  EXPECT_THAT(volume.warnings, ElementsAre(HasSubstr("x.nii: its qform and sform disagree")));
}

TEST(NiftiGeometry, NeitherFormIsCentredWithAWarning) {
  NiftiFile file;
  file.sform_code = 0;
  const Volume volume = read_contents(file.whole());
  expect_corner(volume, {-0.5, 0.375, 1});
  EXPECT_THAT(volume.warnings, ElementsAre(HasSubstr("neither qform nor sform")));
  file.pixdim[3] = 0;
  EXPECT_THAT(test::error_of([&] { read_contents(file.whole()); }), HasSubstr("voxel size of 0"));
}

TEST(NiftiGeometry, UnitsBecomeMillimetres) {
  constexpr int kSeconds = 8;
  for (const auto& [unit, mm] : {std::pair(1 | kSeconds, 1e3), {3 | kSeconds, 1e-3}, {0, 1.0}}) {
    NiftiFile file;
    file.units = unit;
    if (mm != 1) {
      EXPECT_THAT(test::error_of([&] { read_contents(file.whole()); }),
                  HasSubstr("unit seems wrong"));
    }
    for (double& number : file.sform) number /= mm;
    for (double& side : std::span(file.pixdim).last<3>()) side /= mm;
    expect_corner(read_contents(file.whole()), {11, 20.75, 32});
  }
}

TEST(NiftiGeometry, PixdimMustAgreeWithTheSformButForATilt) {
  NiftiFile file;
  file.sform[6] = 1;
  EXPECT_NEAR(read_contents(file.whole()).grid.spacing()[2], std::sqrt(5), 1e-6);
  file.pixdim[3] = 0;
  EXPECT_NEAR(read_contents(file.whole()).grid.spacing()[2], std::sqrt(5), 1e-6);
  file.pixdim[3] = 1.9;
  EXPECT_THAT(test::error_of([&] { read_contents(file.whole()); }), HasSubstr("--spacing"));
}

TEST(NiftiGeometry, UnusableSformYieldsToAQformOrIsRefused) {
  for (const auto& [index, value] :
       std::vector<std::pair<int, double>>{{0, 0}, {5, NAN}, {10, INFINITY}, {3, NAN}}) {
    NiftiFile file = with_qform();
    file.sform[index] = value;
    const Volume volume = read_contents(file.whole());
    expect_corner(volume, {0.25, 3, 1});
    EXPECT_THAT(volume.warnings, ElementsAre(HasSubstr("using the qform")));

    const auto read = [&] { read_contents(file.whole()); };
    file.quaternion_and_offset[0] = NAN;
    EXPECT_THAT(test::error_of(read), HasSubstr("singular or not finite"));
    file.qform_code = 0;
    EXPECT_THAT(test::error_of(read), HasSubstr("singular or not finite"));
  }
}

TEST(NiftiGeometry, RoundedSpacingIsTheSameGrid) {
  const auto grid = [](double spacing) {
    return Grid{{512, 512, 300}, Affine::scaling({1, 1, spacing})};
  };
  EXPECT_TRUE(grid(2.5).matches(grid(2.499999)));
  EXPECT_FALSE(grid(2.5).matches(grid(2.499)));
}

TEST(WriteVolume, CopiesTheStoredGeometryByteForByte) {
  for (const int version : {1, 2}) {
    NiftiFile input = with_qform();
    input.version = version;
    input.big_endian = true;
    input.units = 2 | 8;
    input.sform_code = 4;
    input.sform[1] = 0.01;
    input.slope = 2;
    const Volume like = read_contents(input.whole());

    NiftiFile expected = input;
    expected.big_endian = false;
    expected.slope = 1;
    const std::vector<uint8_t> mask{0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0, 1};
    expected.set_voxels(2, mask);
    EXPECT_EQ(encoded("x.nii", Tensor::from(mask, {2, 2, 3}), like), expected.whole());
    expected.set_voxels<float>(16, {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22});
    EXPECT_EQ(test::zlib_gunzip(encoded("x.NII.GZ", like.voxels, like)), expected.whole());
  }
}

TEST(WriteVolume, SyntheticGridsSurviveInAll48Orientations) {
  std::array axes{0, 1, 2};
  do {
    for (int flips = 0; flips < 8; ++flips) {
      Grid grid{{3, 2, 2}, {}};
      for (int row = 0; row < 3; ++row) {
        grid.to_world.rows[row] = {0, 0, 0, 7.0 * row};
        grid.to_world.rows[row][axes[row]] = ((flips >> row & 1) != 0 ? -0.5 : 0.5) * (row + 1);
      }
      Volume made = make_volume(Tensor::zeros(grid.shape(), DType::u8), grid);
      EXPECT_EQ(read_contents(encoded("x.nii", made.voxels, made)).grid.to_world.rows,
                grid.to_world.rows);
      made.stored.sform_code = 0;
      EXPECT_TRUE(read_contents(encoded("x.nii", made.voxels, made)).grid.matches(grid));
    }
  } while (std::ranges::next_permutation(axes).found);
}

TEST(WriteVolume, LongShearedGridGetsNifti2WithoutAQform) {
  Grid grid{{40000, 2, 1}, {}};
  grid.to_world.rows[0][1] = 0.2;
  const Volume made = make_volume(Tensor::zeros(grid.shape(), DType::u8), grid);
  const Volume back = read_contents(encoded("x.nii.gz", made.voxels, made));
  EXPECT_EQ(back.stored.version, 2);
  EXPECT_EQ(back.stored.qform_code, 0);
  EXPECT_TRUE(back.grid.matches(grid));
}

TEST(WriteVolume, RefusesOtherNamesShapesAndTypes) {
  const Volume like = read_contents(NiftiFile().whole());
  const auto refusal = [&](const std::string& name, const Tensor& voxels) {
    return test::error_of([&] { encode_volume(name, voxels, like); });
  };
  for (const char* name : {"x.mha.gz", "x.gz", "x.hdr", "x", "x.nii/"}) {
    EXPECT_THAT(refusal(name, like.voxels), HasSubstr("end the name in .nii.gz"));
  }
  EXPECT_THAT(refusal("x.nii", like.voxels.reshape({3, 2, 2})), HasSubstr("[3, 2, 2]"));
  EXPECT_THAT(refusal("x.nii", Tensor::zeros({2, 2, 3}, DType::i32)), HasSubstr("i32"));
}

}  // namespace
}  // namespace dtunet::io
