#include <cmath>
#include <limits>
#include <random>

#include <gmock/gmock.h>

#include "io/volume/volume.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

using test::NiftiFile;
using test::zlib_gzip;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class ReadVolume : public testing::Test {
 protected:
  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    test::write_file(folder / name, contents);
    return folder / name;
  }

  static void expect_clean(const std::filesystem::path& path) {
    SCOPED_TRACE(path);
    const Volume volume = read_volume(path);
    EXPECT_EQ(volume.voxels.shape(), (Shape{2, 2, 3}));
    EXPECT_THAT(volume.voxels.to_vector<float>(),
                ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    EXPECT_EQ(volume.grid.to_world({2, 1, 1}), (Point{11, 20.75, 32}));
    EXPECT_TRUE(volume.warnings.empty());
  }

  /// The message, which must be one line that names the file, and the only thing said.
  static std::string refusal(const std::filesystem::path& path) {
    testing::internal::CaptureStderr();
    std::string message = test::error_of([&] { read_volume(path); });
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_THAT(message, AllOf(StartsWith(path), testing::Not(HasSubstr("\n"))));
    return message;
  }

  template <class T>
  void expect_type_is_read(int datatype) const {
    SCOPED_TRACE(datatype);
    const T lowest = std::is_integral_v<T> ? std::numeric_limits<T>::lowest() : T(-2.5);
    const T highest = std::is_integral_v<T> ? std::numeric_limits<T>::max() : T(100.25);
    for (const bool big_endian : {false, true}) {
      NiftiFile file;
      file.big_endian = big_endian;
      file.dim = {4, 1, 1};
      file.set_voxels<T>(datatype, {lowest, 0, 1, highest});
      const auto path = write("typed.nii", file.whole());
      EXPECT_THAT(read_volume(path).voxels.template to_vector<float>(),
                  ElementsAre(static_cast<float>(lowest), 0, 1, static_cast<float>(highest)));
      file.set_voxels<T>(datatype, {highest, 0, 0, highest});
      EXPECT_THAT(read_mask(write("typed.nii", file.whole())).voxels.template to_vector<uint8_t>(),
                  ElementsAre(1, 0, 0, 1));
    }
  }

  test::TempFolder folder;
};

TEST_F(ReadVolume, EveryVersionByteOrderAndContainer) {
  for (int variant = 0; variant < 4; ++variant) {
    const std::string stem = std::to_string(variant);
    NiftiFile file;
    file.version = 1 + variant % 2;
    file.big_endian = variant >= 2;
    expect_clean(write(stem + ".nii", file.whole()));
    expect_clean(write(stem + ".nii.gz", zlib_gzip(file.whole())));
    expect_clean(write(stem + "upper.NII.GZ", zlib_gzip(file.whole())));
    expect_clean(write(stem + "renamed.nii", zlib_gzip(file.whole())));
    expect_clean(write(stem + "renamed.nii.gz", file.whole()));

    file.pair = true;
    write(stem + ".hdr", file.header());
    expect_clean(write(stem + ".img", file.data()));
    expect_clean(folder / (stem + ".hdr"));
    write(stem + "both.IMG.GZ", zlib_gzip(file.data()));
    expect_clean(write(stem + "both.HDR.GZ", zlib_gzip(file.header())));
    write(stem + "half.img.gz", zlib_gzip(file.data()));
    expect_clean(write(stem + "half.hdr", file.header()));
  }
}

TEST_F(ReadVolume, EveryIntegerAndFloatType) {
  expect_type_is_read<uint8_t>(2);
  expect_type_is_read<int16_t>(4);
  expect_type_is_read<int32_t>(8);
  expect_type_is_read<float>(16);
  expect_type_is_read<double>(64);
  expect_type_is_read<int8_t>(256);
  expect_type_is_read<uint16_t>(512);
  expect_type_is_read<uint32_t>(768);
  expect_type_is_read<int64_t>(1024);
  expect_type_is_read<uint64_t>(1280);
  expect_type_is_read<long double>(1536);
}

TEST_F(ReadVolume, SlopeAndInterceptApplyToMasksToo) {
  NiftiFile file;
  file.dim = {3, 1, 1};
  file.set_voxels<int16_t>(4, {2054, 2048, 2050});
  file.slope = 0.5;
  file.intercept = -1024;
  const auto path = write("x.nii", file.whole());
  EXPECT_THAT(read_volume(path).voxels.to_vector<float>(), ElementsAre(3, 0, 1));
  EXPECT_THAT(read_mask(path).voxels.to_vector<uint8_t>(), ElementsAre(1, 0, 1));
}

TEST_F(ReadVolume, SlopeOfZeroOrNanMeansNoScaling) {
  NiftiFile file;
  file.intercept = 7;
  expect_clean(write("zero.nii", file.whole()));
  file.slope = NAN;
  expect_clean(write("nan.nii", file.whole()));
}

TEST_F(ReadVolume, NanIsKeptInAScanAndIsBackgroundInAMask) {
  NiftiFile file;
  file.dim = {4, 1, 1};
  file.set_voxels<double>(64, {NAN, -0.0, 1, 256});
  const auto path = write("x.nii", file.whole());
  EXPECT_THAT(read_volume(path).voxels.to_vector<float>(),
              ElementsAre(testing::IsNan(), 0, 1, 256));
  EXPECT_THAT(read_mask(path).voxels.to_vector<uint8_t>(), ElementsAre(0, 0, 1, 1));
}

TEST_F(ReadVolume, OneTimePointOrOneSlice) {
  NiftiFile file;
  file.dim = {3, 2, 2, 1, 1};
  expect_clean(write("x.nii", file.whole()));
  file.dim = {3, 4};
  EXPECT_EQ(read_volume(write("x.nii", file.whole())).voxels.shape(), (Shape{1, 4, 3}));
}

TEST_F(ReadVolume, ExtensionsAndPaddingAreSkipped) {
  NiftiFile file;
  file.extensions = test::raw_bytes<int32_t>({4096, 6}) + std::string(4088, 'x');
  expect_clean(write("x.nii", file.whole() + "tail"));
  expect_clean(write("x.nii.gz", zlib_gzip(file.whole() + "tail") + std::string(512, '\0')));
}

TEST_F(ReadVolume, OffsetOfZeroMeansAfterTheHeader) {
  expect_clean(write("x.nii", NiftiFile().whole().replace(108, 4, 4, '\0')));
}

TEST_F(ReadVolume, TakesTheFileThatWasNamed) {
  NiftiFile other;
  other.slope = 3;
  write("x.nii", other.whole());
  expect_clean(write("x.nii.gz", zlib_gzip(NiftiFile().whole())));
  write("y.nii.gz", zlib_gzip(other.whole()));
  expect_clean(write("y.nii", NiftiFile().whole()));
}

TEST_F(ReadVolume, AnalyzePairWhoseVoxelsLookLikeGzip) {
  NiftiFile file;
  file.pair = true;
  file.dim = {3, 1, 1};
  file.set_voxels<uint8_t>(2, {0x1f, 0x8b, 8});
  write("x.img", file.data());
  const Volume volume =
      read_volume(write("x.hdr", file.header().substr(0, 344) + std::string(4, 0)));
  EXPECT_THAT(volume.voxels.to_vector<float>(), ElementsAre(0x1f, 0x8b, 8));
  EXPECT_THAT(volume.warnings, ElementsAre(HasSubstr("orientation is a guess")));
}

TEST_F(ReadVolume, ManyGzipMembersOfALargeBigEndianScan) {
  std::vector<int32_t> values(61 * 47 * 53);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int32_t>(i / 500);
  NiftiFile file;
  file.big_endian = true;
  file.dim = {61, 47, 53};
  file.set_voxels(8, values);
  const std::string plain = file.whole();
  std::string members = zlib_gzip(plain.substr(0, 100));
  for (size_t begin = 100; begin < plain.size(); begin += 65280) {
    members += zlib_gzip(plain.substr(begin, 65280));
  }
  members += zlib_gzip("");  // bgzip ends with an empty one.
  EXPECT_EQ(read_volume(write("x.nii.gz", members)).voxels.to_vector<float>(),
            std::vector<float>(values.begin(), values.end()));
}

TEST_F(ReadVolume, RefusesWhatIsNotOneScalarVolumeByName) {
  const auto refusal_of = [&](const std::vector<int64_t>& dim, int datatype) {
    NiftiFile file;
    file.dim = dim;
    file.datatype = datatype;
    return refusal(write("x.nii.gz", zlib_gzip(file.whole())));
  };
  EXPECT_THAT(refusal_of({3, 2, 1, 2}, 4), HasSubstr("time series of 2 volumes"));
  EXPECT_THAT(refusal_of({2, 2, 1, 1, 3}, 4), HasSubstr("vector of 3"));
  EXPECT_THAT(refusal_of({2, 2, 2}, 128), HasSubstr("RGB24"));
  EXPECT_THAT(refusal_of({2, 1, 1}, 2304), HasSubstr("RGBA32"));
  EXPECT_THAT(refusal_of({3, 1, 1}, 32), HasSubstr("complex"));
  EXPECT_THAT(refusal_of({3, 2, 2}, 77), HasSubstr("unknown voxel type 77"));
  EXPECT_THAT(refusal_of({3, -2, 2}, 4), HasSubstr("axis 2 has length -2"));
  EXPECT_THAT(refusal_of({}, 4), HasSubstr("0 axes"));
}

TEST_F(ReadVolume, RefusesAFileCutAnywhere) {
  const std::string plain = NiftiFile().whole();
  for (const std::string& whole : {plain, zlib_gzip(plain)}) {
    for (size_t length = 1; length < whole.size(); ++length) {
      EXPECT_THAT(refusal(write("x.nii", whole.substr(0, length))),
                  testing::ContainsRegex("cut short|damaged"));
    }
  }
}

TEST_F(ReadVolume, RefusesABadChecksum) {
  NiftiFile file;
  for (const int slices : {2, 20000}) {
    file.dim = {3, 2, slices};
    file.voxels.resize(12 * slices);
    std::string stream = zlib_gzip(file.whole());
    stream[stream.size() - 6] ^= 1;
    EXPECT_THAT(refusal(write("x.nii.gz", stream)), HasSubstr("checksum"));
  }
}

TEST_F(ReadVolume, RefusesAHugeClaimBeforeAllocating) {
  NiftiFile file;
  std::mt19937 random(1);
  std::generate_n(std::back_inserter(file.voxels), 100'000, [&] { return random(); });
  reset_peak_allocated_bytes(Device::cpu());
  for (const int64_t side : {500, 2080, 32767}) {  // 250 MB, 18 GB and 70 TB.
    file.dim = {side, side, side};
    EXPECT_THAT(refusal(write("x.nii", file.whole())), HasSubstr("header describes"));
    EXPECT_THAT(refusal(write("x.nii.gz", zlib_gzip(file.whole()))), HasSubstr("header describes"));
  }
  file.version = 2;
  file.dim = {int64_t{1} << 32, int64_t{1} << 32, 1};
  EXPECT_THAT(refusal(write("x.nii", file.whole())), HasSubstr("header claims"));
  EXPECT_LT(peak_allocated_bytes(Device::cpu()) - allocated_bytes(Device::cpu()), 1 << 20);
}

TEST_F(ReadVolume, RefusesFarMoreDataThanDescribed) {
  const std::string stream = zlib_gzip(NiftiFile().whole() + std::string(2 << 20, '\0'));
  EXPECT_THAT(refusal(write("x.nii.gz", stream)), HasSubstr("far more"));
}

TEST_F(ReadVolume, NamesOtherFormatsAndTheWayOut) {
  std::string dicom(632, '\0');
  std::ranges::copy(std::string_view("DICM"), dicom.begin() + 128);
  EXPECT_THAT(refusal(write("export/series/IM0001", dicom)), HasSubstr("no DICOM volume"));
  EXPECT_THAT(refusal(folder / "export"), HasSubstr("no DICOM volume"));
  EXPECT_THAT(refusal(write("x.nii.gz", "<html>")), HasSubstr("not a NIfTI file"));
}

TEST_F(ReadVolume, RefusesMissingAndEmptyFiles) {
  EXPECT_THAT(refusal(folder.path()), HasSubstr("is a folder"));
  EXPECT_THAT(refusal(folder / "absent.nii"), HasSubstr("No such file"));
  EXPECT_THAT(refusal(folder / "absent.hdr"), HasSubstr("No such file"));
  EXPECT_THAT(refusal(write("empty.nii.gz", "")), HasSubstr("is empty"));
  EXPECT_THAT(refusal(write("lone.hdr", NiftiFile().header())), HasSubstr(".img file"));
}

}  // namespace
}  // namespace dtunet::io
