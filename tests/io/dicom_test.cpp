#include "io/dicom/dicom.hpp"

#include <cmath>
#include <cstdlib>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "io/overrides.hpp"
#include "io/volume/volume.hpp"
#include "tests/io/synthetic_dicom.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Dicom : public testing::Test {
 protected:
  void TearDown() override { overrides().dicom_series.clear(); }

  /// As slices and as a multi-frame file.
  std::vector<fs::path> written() {
    const fs::path place = folder / std::to_string(count_++);
    scan.write_slices(place / "slices");
    scan.write_multi_frame(place / "frames");
    return {place / "slices", place / "frames"};
  }

  /// Every voxel but `rim` rows at either end holds the value of its place in the patient.
  void expect_in_place(const Volume& volume, int rim = 0) const {
    const auto [columns, rows, slices] = volume.grid.size;
    double worst = 0;
    for (int k = 0; k < slices; ++k) {
      for (int j = rim; j < rows - rim; ++j) {
        for (int i = 0; i < columns; ++i) {
          const Point ras = volume.grid.to_world({1.0 * i, 1.0 * j, 1.0 * k});
          const float found = volume.voxels.data<float>()[(k * rows + j) * columns + i];
          worst = std::max(worst, std::abs(found - scan.value({-ras[0], -ras[1], ras[2]})));
        }
      }
    }
    EXPECT_LT(worst, 0.06);  // values are rounded to tenths
  }

  static std::string refusal(const fs::path& path) {
    return test::error_of([&] { read_volume(path); });
  }

  test::TempFolder folder;
  test::SyntheticDicom scan;

 private:
  int count_ = 0;
};

TEST_F(Dicom, PutsEachPixelInItsPlaceHoweverTheSlicesLie) {
  const double c = std::cos(0.3);
  const double s = std::sin(0.3);
  const std::array<Point, 3> lies[] = {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
                                       {{{1, 0, 0}, {0, 1, 0}, {0, 0, -1}}},
                                       {{{0, 1, 0}, {0, 0, -1}, {1, 0, 0}}},
                                       {{{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}},
                                       {{{c, s, 0}, {-s * c, c * c, s}, {s * s, -s * c, c}}}};
  for (const auto& [across, down, table] : lies) {
    scan.across = across;
    scan.down = down;
    scan.table = table;
    for (const fs::path& path : written()) {
      SCOPED_TRACE(path);
      const Volume volume = read_volume(path);
      EXPECT_THAT(volume.grid.size, ElementsAre(20, 16, 8));
      EXPECT_EQ(volume.modality, StatedModality::ct);
      expect_in_place(volume);
    }
  }
}

TEST_F(Dicom, TheSlicesNumbersNeedNotFollowTheirPlaces) {
  for (const std::vector<double>& order :
       {std::vector<double>{0, 2, 4, 6, 1, 3, 5, 7}, {1, 0, 2, 3, 4, 5, 6, 7}}) {
    scan.slices_mm = order;
    for (const fs::path& path : written()) expect_in_place(read_volume(path));
  }
}

TEST_F(Dicom, ATiltedGantryAndUnevenStepsGiveAnEvenGridAtRightAngles) {
  scan.down = {0, 0.96, -0.28};
  scan.slices_mm = {0, 1, 2, 3, 3.5, 5.5, 7.5, 9.5, 11.5, 13};
  scan.rows = 32;
  for (const fs::path& path : written()) {
    const Volume volume = read_volume(path);
    const Point spacing = volume.grid.spacing();
    EXPECT_THAT(spacing,
                ElementsAre(DoubleNear(0.5, 1e-5), DoubleNear(0.75, 1e-5), DoubleNear(0.96, 1e-5)));
    EXPECT_NEAR(volume.grid.voxel_mm3(), spacing[0] * spacing[1] * spacing[2], 1e-6);
    EXPECT_THAT(volume.grid.size, ElementsAre(20, 37, 14));  // 13 * 0.28 / 0.75 more rows
    expect_in_place(volume, 6);
  }
}

TEST_F(Dicom, JoinsSlabsOfSeveralFrames) {
  scan.write_multi_frame(folder / "b");
  for (double& mm : scan.slices_mm) mm += 8;
  scan.write_multi_frame(folder / "a");
  const Volume volume = read_volume(folder.path());
  EXPECT_EQ(volume.grid.size[2], 16);
  expect_in_place(volume);
}

TEST_F(Dicom, ReadsEveryLosslessCompression) {
  for (const char* method : {"jpeg", "j2k", "jpegls", "rle", "deflated"}) {
    for (const fs::path& path : written()) {
      SCOPED_TRACE(fmt::format("{} {}", method, path.native()));
      for (const fs::path& file : dicom_files(path)) {
        const std::string line =
            fmt::format("gdcmconv --{} '{}' '{}'", method, file.native(), (folder / "x").native());
        ASSERT_EQ(std::system(line.c_str()), 0);
        fs::rename(folder / "x", file);
      }
      expect_in_place(read_volume(path));
    }
  }
}

TEST_F(Dicom, MissingSlicesAreAnError) {
  for (const char* lost : {"2", "5", "7"}) {
    const fs::path path = written()[0];
    fs::remove(path / lost);
    EXPECT_THAT(refusal(path), HasSubstr("slices are missing: there is a gap of 2 mm")) << lost;
  }
  for (const int kept_bytes : {0, 200, 1000}) {
    const fs::path path = written()[0];
    fs::rename(path / "8", path / "8.dcm");
    fs::resize_file(path / "8.dcm", kept_bytes);
    EXPECT_THAT(refusal(path), HasSubstr("missing")) << kept_bytes;
  }
  scan.slices_mm = {0, 0.15, 0.3, 0.6, 0.75, 0.9};  // numbered without a break
  for (const fs::path& path : written()) EXPECT_THAT(refusal(path), HasSubstr("gap of 0.3 mm"));
  scan.slices_mm = {0, 1, 2, 3, 4, 6, 8, 10};
  const fs::path path = written()[0];
  fs::remove(path / "4");  // leaves what could be a longer section of wide steps
  EXPECT_THAT(refusal(path), HasSubstr("slices are missing"));
  EXPECT_THAT(refusal(path / "1"), HasSubstr("all the slices"));
}

TEST_F(Dicom, CopiesOfAFileCountOnceButTwoScansAreNeverMixed) {
  scan.write_slices(folder / "a");
  scan.write_slices(folder / "copy");
  EXPECT_EQ(read_volume(folder.path()).grid.size[2], 8);
  scan.study = "1.2.4";
  scan.write_slices(folder / "copy");
  EXPECT_THAT(refusal(folder.path()), HasSubstr("2 scans with the series number 2"));
  scan.slices_mm = {0, 1, 2, 0, 1, 2};
  for (const fs::path& path : written())
    EXPECT_THAT(refusal(path), HasSubstr("several images of one slice"));
}

TEST_F(Dicom, ListsSeveralSeriesAndTakesAChoice) {
  scan.write_slices(folder / "a");
  scan.series = 1;
  scan.slices_mm = {0};
  scan.write_slices(folder / "scout");
  EXPECT_EQ(read_volume(folder.path()).grid.size[2], 8);

  scan.series = 11;
  scan.modality = "MR";
  scan.slices_mm = {0, 1, 2};
  scan.write_slices(folder / "b");
  EXPECT_THAT(refusal(folder.path()),
              AllOf(HasSubstr("2 (CT, 20 x 16 x 8 voxels"), HasSubstr("11 (MR, 20 x 16 x 3 voxels"),
                    HasSubstr("--series"), Not(HasSubstr("Secret"))));
  overrides().dicom_series = "11";
  const Volume volume = read_volume(folder.path());
  EXPECT_EQ(volume.grid.size[2], 3);
  EXPECT_EQ(volume.modality, StatedModality::mr);
  EXPECT_THAT(refusal(folder / "a"), HasSubstr("no series of that number"));

  scan.rows = 12;
  scan.slices_mm = {0, 1};
  scan.write_slices(folder / "c");
  overrides().dicom_series = "11.2";
  EXPECT_THAT(read_volume(folder.path()).grid.size, ElementsAre(20, 12, 2));
}

TEST_F(Dicom, AFolderListsItsSubfoldersOfDicom) {
  scan.modality = "XA";
  scan.write_slices(folder / "1.2.3/deeper");
  test::write_file(folder / "notes/a.txt", "x");
  test::write_file(folder / "b.nii", "x");
  EXPECT_THAT(list_volumes(folder.path()), ElementsAre(folder / "1.2.3", folder / "b.nii"));
  EXPECT_EQ(volume_stem(folder / "1.2.3"), "1.2.3");
  EXPECT_EQ(read_volume(folder / "1.2.3").modality, StatedModality::other);
}

TEST_F(Dicom, RealMultiFrameFilesAgreeInEveryTransferSyntax) {
  const auto real = test::external_data("data/dicom/pydicom");
  if (!real) GTEST_SKIP() << "needs DTUNET_TEST_DATA";
  const auto plain = read_volume(*real / "emri_small.dcm").voxels.to_vector<float>();
  for (const char* syntax : {"big_endian", "jpeg_2k_lossless", "jpeg_ls_lossless", "RLE"}) {
    const Volume volume = read_volume(*real / fmt::format("emri_small_{}.dcm", syntax));
    EXPECT_EQ(volume.voxels.to_vector<float>(), plain) << syntax;
    EXPECT_FALSE(volume.is_measurable) << syntax;
  }
}

TEST(Sidecar, StatesTheModalityOfTheVolumeBesideIt) {
  using enum StatedModality;
  const test::TempFolder folder;
  test::write_file(folder / "a.nii", test::NiftiFile().whole());
  const std::pair<const char*, StatedModality> cases[] = {{R"({"Modality": "CT"})", ct},
                                                          {R"({"Modality": "MRA"})", mr},
                                                          {R"({"MagneticFieldStrength": 3})", mr},
                                                          {R"({"Modality": "PT"})", other},
                                                          {R"({"Modality": 1})", nothing},
                                                          {"[1]", nothing},
                                                          {"{", nothing}};
  for (const auto& [text, modality] : cases) {
    test::write_file(folder / "a.json", text);
    EXPECT_EQ(read_volume(folder / "a.nii").modality, modality) << text;
  }
}

}  // namespace
}  // namespace dtunet::io
