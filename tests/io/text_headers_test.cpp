// NRRD and MetaImage files, laid out by hand from the formats' definitions.
#include <algorithm>
#include <cmath>

#include <bzlib.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include "io/volume/volume.hpp"
#include "io/volume/volume_writer.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

using test::raw_bytes;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

// Both hold the volume of test::NiftiFile.
const std::string kNrrd =
    "NRRD0004\n# a comment\ntype: short\ndimension: 3\nspace: left-posterior-superior\n"
    "sizes: 3 2 2\nspace directions: (-0.5,0,0) (0,-0.75,0) (0,0,2)\nkinds: domain domain domain\n"
    "endian: little\nencoding: raw\nspace origin: (-10,-20,30)\nnote:=a: b\n\n";
const std::string kMeta =
    "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
    "CompressedData = False\nTransformMatrix = -1 0 0 0 -1 0 0 0 1\nOffset = -10 -20 30\n"
    "ElementSpacing = 0.5 0.75 2\nDimSize = 3 2 2\nElementType = MET_SHORT\nElementDataFile = "
    "LOCAL\n";

using Edits = std::vector<std::pair<std::string, std::string>>;

std::string edited(std::string text, const Edits& edits) {
  for (const auto& [from, to] : edits) {
    EXPECT_THAT(text, HasSubstr(from));
    for (size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

std::string bzip2(std::string plain) {
  std::string stream(plain.size() + 1000, '\0');
  unsigned length = stream.size();
  BZ2_bzBuffToBuffCompress(stream.data(), &length, plain.data(), plain.size(), 1, 0, 0);
  return stream.substr(0, length);
}

std::string zlib(const std::string& plain) {
  std::string stream(compressBound(plain.size()), '\0');
  uLongf length = stream.size();
  compress(reinterpret_cast<Bytef*>(stream.data()), &length,
           reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  return stream.substr(0, length);
}

class TextHeaders : public testing::Test {
 protected:
  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    test::write_file(folder / name, contents);
    return folder / name;
  }
  std::filesystem::path nrrd(const Edits& edits, const std::string& data) const {
    return write("x.nrrd", edited(kNrrd, edits) + data);
  }
  std::filesystem::path meta(const Edits& edits, const std::string& data) const {
    return write("x.mha", edited(kMeta, edits) + data);
  }

  static void expect_clean(const std::filesystem::path& path) {
    SCOPED_TRACE(test::read_file(path));
    const Volume volume = read_volume(path);
    EXPECT_EQ(volume.voxels.shape(), (Shape{2, 2, 3}));
    EXPECT_THAT(volume.voxels.to_vector<float>(),
                ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    EXPECT_THAT(volume.grid.to_world({2, 1, 1}),
                Pointwise(DoubleNear(1e-12), Point{11, 20.75, 32}));
    EXPECT_TRUE(volume.warnings.empty());
  }

  static void expect_refusal(const std::filesystem::path& path, const std::string& cause) {
    const std::string message = test::error_of([&] { read_volume(path); });
    EXPECT_THAT(message, AllOf(testing::StartsWith(path), HasSubstr(cause), Not(HasSubstr("\n"))));
  }

  std::filesystem::path converted(const std::filesystem::path& from, const std::string& to) const {
    OutputFiles outputs({from});
    add_converted(outputs, from, folder / to);
    outputs.commit();
    return folder / to;
  }

  test::TempFolder folder;
  const std::string voxels = test::NiftiFile().voxels;
};

TEST_F(TextHeaders, RawVoxelsMayBePaddedButNotOfAWiderType) {
  expect_clean(meta({}, voxels + "\n"));
  const Edits as_bytes{{"3 2 2", "128 128 128"}, {"MET_SHORT", "MET_UCHAR"}};
  expect_refusal(meta(as_bytes, std::string(size_t{2} * 128 * 128 * 128, 'a')),
                 "correct the size or the type");
}

TEST_F(TextHeaders, AVoxelSizeIsNotMadeUp) {
  expect_refusal(meta({{"ElementSpacing", "ElementSpaceing"}}, voxels), "no ElementSpacing; give");
  expect_refusal(nrrd({{"space directions", "#"}}, voxels), "nor spacings; give");
}

TEST_F(TextHeaders, EveryFieldThatPlacesOrScalesAVolumeCounts) {
  expect_clean(meta({{"Offset", "Offset = 0 0 0\nImagePosition"}}, voxels));
  const Volume scaled = read_volume(meta(
      {{"NDims",
        "ElementToIntensityFunctionSlope = 2\nElementToIntensityFunctionOffset = -1024\nNDims"}},
      voxels));
  EXPECT_EQ(scaled.voxels.to_vector<float>()[3], -1018);
  const Edits in_cm{{"space directions", "spacings: 0.05 0.1 2\nunits: \"cm\" \"cm\" \"mm\"\n#"}};
  EXPECT_EQ(read_volume(nrrd(in_cm, voxels)).grid.spacing(), (Point{0.5, 1, 2}));
}

TEST_F(TextHeaders, EveryEncodingAndByteOrder) {
  const std::string swapped = '\0' + voxels.substr(0, voxels.size() - 1);
  expect_clean(nrrd({}, voxels));
  expect_clean(nrrd({{"\n", "\r\n"}, {"type: short", "Type: Signed Short Int"}}, voxels));
  expect_clean(nrrd({{"little", "big"}, {"raw", "gz"}}, test::zlib_gzip(swapped)));
  expect_clean(nrrd({{"raw", "bzip2"}}, bzip2(voxels.substr(0, 5)) + bzip2(voxels.substr(5))));
  expect_clean(nrrd({{"little", "big"}, {"raw", "ASCII"}}, "0 1,2\n3 4 5\t6 7 8 +9 1e1 11"));
  expect_clean(nrrd({{"raw", "hex"}, {"short", "uchar"}}, "000102030405\n060708090a0B"));
  expect_clean(meta({}, voxels));
  expect_clean(meta({{"\n", "\r\n"}, {"Offset", "Position"}, {"Spacing", "Size"}}, voxels));
  expect_clean(meta({{"BinaryDataByteOrderMSB = False", "ElementByteOrderMSB = true"}}, swapped));
  expect_clean(meta({{"Data = False", "Data = True"}}, zlib(voxels)));
  expect_clean(meta({{"Data = True", "Data = False"}}, "0 1 2 3 4 5 6 7 8 9 10 11\n"));
}

TEST_F(TextHeaders, DetachedDataAndSkips) {
  const auto detached = [&](const std::string& fields) {
    return nrrd({{"\n\n", "\n" + fields}}, "");
  };
  write("raw data/x.raw", "two\nlines\n..." + voxels);
  expect_clean(detached("line skip: 2\nbyte skip: 3\ndata file: raw data/x.raw"));
  expect_clean(detached("byteskip: -1\ndatafile: raw data/x.raw\n"));
  expect_clean(meta({{"LOCAL", "raw data/x.raw"}, {"NDims", "HeaderSize = 13\nNDims"}}, ""));
  expect_clean(meta({{"LOCAL", "raw data/x.raw"}, {"NDims", "HeaderSize = -1\nNDims"}}, ""));
  expect_clean(nrrd({{"raw", "gzip\nbyte skip: 3"}}, test::zlib_gzip("..." + voxels)));

  write("s010.raw", voxels.substr(0, 12));
  write("s008.raw", voxels.substr(12));
  expect_clean(detached("data file: s%03d.raw 10 8 -2"));
  expect_clean(detached("data file: LIST\ns010.raw\ns008.raw\n"));
  expect_clean(meta({{"LOCAL", "LIST 2D"}}, "s010.raw\ns008.raw"));
  expect_refusal(detached("data file: s%n.raw 1 2 1"),
                 "line 13: data file: 's%n.raw' is not a pattern");
  expect_refusal(meta({{"LOCAL", "absent.raw"}}, ""), "absent.raw: cannot read");
}

TEST_F(TextHeaders, SpacesAndUnitsBecomeRasMillimetres) {
  expect_clean(nrrd({{"left-posterior-superior", "RAS"}, {"-", ""}}, voxels));
  expect_clean(nrrd({{"left-posterior", "left-anterior"}, {",-", ", "}}, voxels));
  expect_clean(
      nrrd({{"(0,0,2)", "(0,0,0.2)"}, {"30)", "3)\nspace units: \"mm\" \"mm\" \"cm\""}}, voxels));
  expect_clean(nrrd({{"superior", "superior-time"},
                     {")", ",0)"},
                     {"sion: 3", "sion: 4"},
                     {"3 2 2", "3 2 2 1"},
                     {"2,0)", "2,0) (0,0,0,1)"},
                     {"kinds: ", "kinds: space "}},
                    voxels));

  // The first axis runs to the back, the second up and the third to the left.
  for (const auto& path :
       {nrrd({{"(-0.5,0,0) (0,-0.75,0) (0,0,2)", "(0,0.5,0) (0,0,0.75) (2,0,0)"}}, voxels),
        meta({{"-1 0 0 0 -1 0 0 0 1", "0 1 0 0 0 1 1 0 0"}}, voxels)}) {
    EXPECT_EQ(read_volume(path).grid.to_world({2, 1, 1}), (Point{8, 19, 30.75}));
  }

  const Volume slice = read_volume(
      write("x.nrrd",
            "NRRD0001\ntype: uchar\ndimension: 2\nsizes: 2 1\nspacings: 2 3\nencoding: raw\n\nab"));
  EXPECT_EQ(slice.voxels.shape(), (Shape{1, 1, 2}));
  EXPECT_EQ(slice.grid.to_world({1, 1, 1}), (Point{-2, -3, 1}));
  EXPECT_THAT(slice.warnings, ElementsAre(HasSubstr("orientation is a guess")));
}

TEST_F(TextHeaders, LayersOfASegmentationAreMerged) {
  Edits edits{{"sion: 3", "sion: 4"},
              {"3 2 2", "2 4 1 1"},
              {"ions: ", "ions: none "},
              {"kinds: ", "kinds: list "}};
  const std::string layers = raw_bytes<int16_t>({0, 0, 300, 0, 0, 2, 4, 5});
  expect_refusal(nrrd(edits, layers), "list of 2 volumes");
  edits.emplace_back("note", "Segment0_Layer");
  const Volume labels = read_volume(nrrd(edits, layers));
  EXPECT_THAT(labels.voxels.to_vector<float>(), ElementsAre(0, 300, 2, 4));
  EXPECT_THAT(labels.warnings, ElementsAre(HasSubstr("layers are merged")));
  EXPECT_THAT(read_mask(folder / "x.nrrd").voxels.to_vector<uint8_t>(), ElementsAre(0, 1, 1, 1));
}

TEST_F(TextHeaders, ErrorsNameTheLineOrField) {
  expect_refusal(nrrd({{"NRRD0004", "<html>"}}, voxels), "line 1: is not a NRRD file");
  expect_refusal(nrrd({{"short", "block"}}, voxels), "line 3: type: 'block'");
  expect_refusal(nrrd({{"3 2 2", "3 -2 2"}}, voxels), "line 6: sizes: '-2'");
  expect_refusal(nrrd({{"3 2 2", "3 4"}}, voxels), "line 6: sizes: '3 4' has 2 values, not 3");
  expect_refusal(nrrd({{"(0,0,2)", "(0,0,0)"}}, voxels), "line 7: space directions");
  expect_refusal(nrrd({{"(0,0,2)", "(0,0,2"}}, voxels), "line 7: space directions");
  expect_refusal(nrrd({{"origin", "orgin"}}, voxels), "line 11: space orgin");
  expect_refusal(nrrd({{"note:=a: b", "sizes: 2 3 2"}}, voxels),
                 "line 12: sizes: '2 3 2' is a second");
  expect_refusal(nrrd({{"endian: little\n", ""}}, voxels), "no field 'endian'");
  expect_refusal(nrrd({{"kinds: domain", "kinds: RGB-color"}}, voxels), "vector of 3");
  expect_refusal(nrrd({{"raw", "text"}}, "0 1 2 3 4 5\n6 7 8 9 10 40000"), "line 15");
  expect_refusal(meta({{"NDims = ", "NDims "}}, voxels), "line 2: 'NDims 3'");
  expect_refusal(meta({{"= Image", "= Tube"}}, voxels), "line 1: ObjectType");
  expect_refusal(meta({{"0.75", "3/4"}}, voxels), "line 8: ElementSpacing: '3/4'");
  expect_refusal(meta({{"0.75", "0"}}, voxels), "line 8: ElementSpacing");
  expect_refusal(meta({{"DimSize", "Dims"}}, voxels), "no field 'DimSize'");
  expect_refusal(meta({{"NDims", "ElementNumberOfChannels = 3\nNDims"}}, voxels), "vector of 3");
  expect_refusal(write("x.mha",
                       "NDims = 4\nDimSize = 3 2 1 2\nElementType = MET_SHORT\n"
                       "ElementDataFile = LOCAL\n" +
                           voxels),
                 "time series of 2 volumes");
}

TEST_F(TextHeaders, RefusesCutsBadChecksumsAndHugeClaimsBeforeAllocating) {
  const std::vector<std::array<std::string, 3>> files{
      {"x.nrrd", kNrrd, voxels},
      {"x.mha", kMeta, voxels},
      {"x.nrrd", edited(kNrrd, {{"raw", "text"}}), "0 1 2 3 4 5 6 7 8 9 0 1"},
      {"x.nrrd", edited(kNrrd, {{"raw", "gzip"}}), test::zlib_gzip(voxels)},
      {"x.nrrd", edited(kNrrd, {{"raw", "bz2"}}), bzip2(voxels)},
      {"x.mha", edited(kMeta, {{"Data = False", "Data = True"}}), zlib(voxels)}};
  reset_peak_allocated_bytes(Device::cpu());
  for (const auto& [name, header, data] : files) {
    for (size_t length = 1; length < header.size() + data.size(); ++length) {
      expect_refusal(write(name, (header + data).substr(0, length)), "");
    }
    for (const char* sizes :
         {"500 500 500", "2080 2080 2080", "2000000000 2000000000 2000000000"}) {
      expect_refusal(write(name, edited(header, {{"3 2 2", sizes}}) + data), "its header");
    }
  }
  EXPECT_LT(peak_allocated_bytes(Device::cpu()) - allocated_bytes(Device::cpu()), 1 << 20);
  for (auto [name, header, data] : std::span(files).last(3)) {
    data[data.size() - 3] ^= 1;
    expect_refusal(write(name, header + data), "checksum");
  }
}

TEST_F(TextHeaders, ADataFileIsAnInput) {
  write("x.raw.gz", test::zlib_gzip(voxels));
  const auto header = nrrd({{"raw", "gzip\ndata file: x.raw.gz"}}, "");
  EXPECT_THAT(test::error_of([&] { converted(header, "x.nhdr"); }),
              HasSubstr("would overwrite the input"));
  EXPECT_THAT(test::names_in(folder.path()), ElementsAre("x.nrrd", "x.raw.gz"));
}

TEST_F(TextHeaders, ConversionKeepsEveryBitAndAShearedGrid) {
  test::NiftiFile file;
  file.sform = {0.5, 0.125, 0, 10, -0.25, 0.75, 0.5, 20, 0, -0.125, 2, 30};
  file.pixdim[1] = std::hypot(0.5, 0.25);
  file.dim = {2, 1, 1};
  for (const auto& [datatype, width] : std::vector<std::pair<int, int>>{{2, 1},
                                                                        {256, 1},
                                                                        {4, 2},
                                                                        {512, 2},
                                                                        {8, 4},
                                                                        {768, 4},
                                                                        {1024, 8},
                                                                        {1280, 8},
                                                                        {16, 4},
                                                                        {64, 8}}) {
    file.datatype = datatype;
    file.bytes_per_voxel = width;
    file.voxels = std::string("\x81\xf2\x03\xe4\x95\x16\xa7\xb8qrstuvwx").substr(0, 2 * width);
    file.big_endian = true;
    auto path = write("a.nii", file.whole());
    const Grid grid = read_volume(path).grid;
    for (const char* name : {"b.nrrd", "c.mha", "d.nhdr", "e.mhd", "f.nii"})
      path = converted(path, name);
    const std::string back = test::read_file(path);
    EXPECT_EQ(back.substr(352), file.voxels);
    EXPECT_EQ(back.substr(70, 2), raw_bytes<int16_t>({static_cast<int16_t>(datatype)}));
    EXPECT_EQ(read_volume(path).grid.to_world.rows, grid.to_world.rows);
  }
  EXPECT_EQ(test::zlib_gunzip(test::read_file(folder / "d.raw.gz")), file.voxels);
}

TEST_F(TextHeaders, ASlopeIsKeptOrAppliedExactly) {
  test::NiftiFile file;
  file.version = 2;
  file.intercept = -1024;
  for (const auto& [slope, type] : {std::pair{2.0, "int16"}, {0.25, "float"}, {0.1, "double"}}) {
    file.slope = slope;
    const auto path = write("a.nii", file.whole());
    EXPECT_THAT(test::read_file(converted(path, "b.nrrd")),
                HasSubstr(fmt::format("type: {}\n", type)));
    EXPECT_THAT(test::read_file(converted(path, "b.nii")), testing::EndsWith(voxels));
    for (const char* name : {"b.nrrd", "b.nii"}) {
      EXPECT_FLOAT_EQ(read_volume(folder / name).voxels.to_vector<float>()[11], 11 * slope - 1024);
    }
  }
}

TEST_F(TextHeaders, ANiftiResultHasTheGridInBothForms) {
  const Volume scan = read_volume(meta({{"-1 0 0 0 -1 0", "0.6 0.8 0 -0.8 0.6 0"}}, voxels));
  std::string result(text_of(encode_volume("y.nii", scan.voxels, scan)));
  EXPECT_TRUE(read_volume(write("sform.nii", result)).grid.matches(scan.grid));
  result[254] = 0;  // sform_code
  EXPECT_TRUE(read_volume(write("qform.nii", result)).grid.matches(scan.grid));
}

TEST(RealFormats, AgreeWithTheirNiftiTwins) {
  const auto data = test::external_data("data");
  if (!data) GTEST_SKIP() << "DTUNET_TEST_DATA is not set";
  for (const char* name : {"angiograms/willis_cta.mha", "angiograms/willis_mra.mha",
                           "formats/fnndsc_avf/avf_float_32.nrrd"}) {
    const Volume volume = read_volume(*data / name);
    const Volume twin = read_volume((*data / name).replace_extension(".nii.gz"));
    EXPECT_TRUE(volume.grid.matches(twin.grid)) << name;
    EXPECT_TRUE(volume.voxels.to_vector<float>() == twin.voxels.to_vector<float>()) << name;
  }
}

}  // namespace
}  // namespace dtunet::io
