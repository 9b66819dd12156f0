// Files as people save and type them, and files beyond the limits of docs/files.md.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "io/centerlines/centerlines.hpp"
#include "io/safetensors.hpp"
#include "io/volume/label_table.hpp"
#include "io/volume/volume.hpp"
#include "models/settings.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"
#include "train/data/dataset_json.hpp"
#include "train/recipe/recipe.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const std::string kMark = "\xEF\xBB\xBF";
const std::string kNrrd =
    "NRRD0004\ntype: float\ndimension: 3\nspace: LPS\nsizes: 2 1 1\nencoding: text\n"
    "space directions: (0.5,0,0) (0,1,0) (0,0,1)\n# moved\nspace origin: (1.5,2,3)\n\n7.5 8\n";
const std::string kMeta =
    "Offset = 1.5 2 3\nNDims = 3\nBinaryData = False\nElementSpacing = 0.5 1 1\nDimSize = 2 1 1\n"
    "ElementType = MET_FLOAT\nElementDataFile = LOCAL\n7.5 8\n";
const std::string kTube =
    "ObjectType = Tube\nOffset = 1.5 2 3\nPointDim = x y z r\nNPoints = 1\nPoints =\n0.5 0 0 2\n";

std::string all_replaced(std::string text, const std::string& old, const std::string& with) {
  for (size_t at = text.find(old); at != text.npos; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
  return text;
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

std::vector<std::string> as_editors_save(const std::string& text) {
  return {text,
          kMark + text,
          all_replaced(text, "\n", "\r\n"),
          all_replaced(text, "\n", "\r"),
          all_replaced(text, "\n", "\r\r\n"),
          all_replaced(text, "\n", " \t\n"),
          all_replaced(text, "\n", "\n\n"),
          all_replaced(text, " =", "\xC2\xA0="),
          text.substr(0, text.size() - 1)};
}

class HandMade : public testing::Test {
 protected:
  fs::path write(const std::string& name, const std::string& contents) const {
    test::write_file(folder / name, contents);
    return folder / name;
  }

  static void read(const fs::path& path) {
    const fs::path name = path.filename();
    if (name == "labels.tsv") {
      read_label_table(path);
    } else if (name == "dataset.json") {
      train::read_description(path);
    } else if (name == "splits.json") {
      train::read_splits(path);
    } else if (name == "recipe.json") {
      train::read_recipe(path);
    } else if (is_centerline_name(path)) {
      read_centerlines(path);
    } else if (is_volume_name(path)) {
      read_volume(path);
    } else {
      read_safetensors(path);
    }
  }

  static void expect_refused(const fs::path& path, const std::string& cause) {
    const std::string message = test::error_of([&] { read(path); });
    EXPECT_THAT(message, HasSubstr(path.native() + ": "));
    EXPECT_THAT(message, HasSubstr(cause));
    EXPECT_LT(message.size(), path.native().size() + 300);
  }

  void expect_refused(const std::string& name, const std::string& contents,
                      const std::string& cause) const {
    expect_refused(write(name, contents), cause);
  }

  void expect_the_volume(const std::string& name, const std::string& text) const {
    SCOPED_TRACE(text);
    const Volume volume = read_volume(write(name, text));
    EXPECT_EQ(volume.voxels.to_vector<float>(), (std::vector<float>{7.5, 8}));
    EXPECT_EQ(volume.grid.to_world({1, 0, 0}), (Point{-2, -2, 3}));
  }

  test::TempFolder folder;
};

TEST_F(HandMade, HeadersAreReadHoweverTheyWereSaved) {
  for (const std::string& text : as_editors_save(kNrrd)) expect_the_volume("a.nrrd", text);
  for (const std::string& text : as_editors_save(kMeta)) expect_the_volume("a.mha", text);
  expect_the_volume("a.mha", all_replaced(kMeta, ".5 1", ",5 1"));
  expect_the_volume("a.mha", all_replaced(kMeta, "NDims", "Comment = a\rb\nNDims"));
  expect_refused("a.nrrd", all_replaced(kNrrd, "1.5", "1,5"), "decimals need a point");
  expect_refused("a.nrrd", all_replaced(kNrrd, "7.5", "7,5"), "decimals with a point");
  expect_refused("a.mha", "My scan\n" + kMeta, "line 1: 'My scan' is not a field");
  expect_refused("a.mha", "\xFF\xFEO", "UTF-16");
}

TEST_F(HandMade, TubesAndFiducialsAreReadHoweverTheyWereSaved) {
  const auto expect_the_point = [&](const std::string& name, const std::string& clean) {
    std::vector<std::string> texts = as_editors_save(clean);
    texts.push_back("Scan 3\n" + clean);
    texts.push_back(clean + "# the end\n");
    for (const std::string& text : texts) {
      const std::vector<Polyline> lines = read_centerlines(write(name, text)).lines;
      ASSERT_EQ(lines.size(), 1) << text;
      EXPECT_EQ(lines[0].points, (std::vector<Point>{{-2, -2, 3}})) << text;
    }
  };
  expect_the_point("a.tre", kTube);
  expect_the_point("a.tre", all_replaced(kTube, ".5", ",5"));
  expect_the_point("a.fcsv", "# CoordinateSystem = LPS\nF1,2,2,3,0\n");
  expect_the_point("a.swc", "# SPACE=LPS\n1;0;2,0;2;3;1;-1\n");
  expect_refused("a.fcsv", "Dear all\n", "no line has the numbers");
}

TEST_F(HandMade, LabelTablesAreReadHoweverTheyWereSaved) {
  const std::vector<NamedLabel> want{{1, "M 1 left"}, {300, "areas 4,5,6"}};
  std::vector<std::string> texts = as_editors_save("1\tM 1 left\n300\tareas 4,5,6\tnote\n");
  texts.emplace_back("Atlas 2\n\nindex;name\n1;M  1\xC2\xA0left;\n;;\n300;areas 4,5,6\n");
  texts.emplace_back("# mine\n\"1\",\"M 1 left\"\n300.0, \"areas 4,5,6\"\n");
  for (const std::string& text : texts)
    EXPECT_TRUE(read_label_table(write("labels.tsv", text)) == want) << text;
  expect_refused("labels.tsv", "1\tACA\n2,MCA\n", "line 2: is not a label and a name");
  expect_refused("labels.tsv", "1\tACA\n2.5\tMCA\n", "line 2: field 1");
  expect_refused("labels.tsv", "1 ACA\n", "a label, a tab and a name");
}

TEST_F(HandMade, JsonMayHaveComments) {
  const std::string start = kMark + "// mine\r\n";
  EXPECT_TRUE(train::read_description(write("a", start + R"({"modality": {"0": "CT"}})")).says_ct);
  EXPECT_EQ(train::read_splits(write("b", start + R"([{"train": ["a"], "val": []}])")).size(), 1);
  expect_refused("dataset.json", "\xFF\xFE{", "UTF-16");
}

TEST_F(HandMade, DeepNestingIsRefused) {
  const std::string deep = repeated("[", 30'000) + repeated("]", 30'000);
  const std::string cause = "nested more than 64 levels";
  expect_refused("dataset.json", R"({"coordinates": )" + deep + "}", cause);
  expect_refused("splits.json", R"([{"train": )" + deep + "}]", cause);
  expect_refused("recipe.json", R"({"steps": )" + deep + "}", cause);
  expect_refused("a.mrk.json", R"({"markups": [{"type": "Line", "controlPoints": )" + deep + "}]}",
                 cause);
  const std::string header = R"({"a": )" + deep + "}";
  expect_refused("a.safetensors", test::raw_bytes<uint64_t>({header.size()}) + header, cause);
  expect_refused("a.vtp", repeated("<a>", 100'001), "more than 100000 XML tags");
  EXPECT_THAT(test::error_of([&] { models::Settings::from_json(header); }), HasSubstr(cause));
  EXPECT_THAT(test::error_of([&] { train::parse_setting("steps", deep); }), HasSubstr("must be"));
  train::read_description(write("a", R"({"a": )" + repeated("[", 63) + repeated("]", 63) + "}"));
}

TEST_F(HandMade, LargeFilesAreRefusedUnread) {
  for (const auto& [name, limit] : {std::pair("a.swc", 256 << 20),
                                    {"dataset.json", 16 << 20},
                                    {"splits.json", 16 << 20},
                                    {"labels.tsv", 1 << 20},
                                    {"recipe.json", 64 << 10}}) {
    fs::resize_file(write(name, "1"), limit + 1);  // sparse
    expect_refused(folder / name, fmt::format("the limit for its kind is {}", limit));
  }
}

TEST_F(HandMade, LongLinesAndListsAreRefused) {
  const std::string line((1 << 20) + 1, '1');
  for (const char* name : {"a.csv", "a.swc", "a.tre", "a.nrrd", "a.mha"})
    expect_refused(name, (name == std::string("a.nrrd") ? "NRRD0004\n" : "\n") + line,
                   "line 2: is longer than 1048576 bytes");
  expect_refused("a.csv", repeated(std::string(1000, '\n'), 10'001), "more than 10000000 lines");
  expect_refused("a.mha", repeated("#" + line.substr(2) + "\n", 18), "its header is longer");
  expect_refused("a.mha", "ElementDataFile = LIST\n" + repeated("a\n", 65'537), "65536 names");
  expect_refused("a.mha", "ElementDataFile = %d" + line.substr(0, 300) + " 1 60000 1\n",
                 "longer than 255");
  expect_refused("labels.tsv", repeated("1\ta\n", 10'001), "more than 10000 labels");
  expect_refused("dataset.json", '"' + line, "missing closing quote");
}

TEST_F(HandMade, NoJsonKeyMayComeTwice) {
  expect_refused("dataset.json", R"({"labels": {"ignore": 2, "ignore": 3}})", "\"ignore\" twice");
  expect_refused("a.mrk.json", R"({"markups": [], "markups": []})", "\"markups\" twice");
}

TEST_F(HandMade, HugeClaimsAreRefusedBeforeDecompressing) {
  const std::string skipping =
      all_replaced(kNrrd, "text", "bzip2\nendian: big\nbyte skip: 2000000000");
  expect_refused("a.nrrd", skipping, "skips more than 1073741824 bytes");
  test::NiftiFile file;
  std::string whole = file.whole();
  whole.replace(108, 4, test::raw_bytes<float>({2e9}));  // vox_offset
  expect_refused("a.nii.gz", test::zlib_gzip(whole), "skips more than");
  expect_refused("a.vtp",
                 R"(<VTKFile><PolyData><Piece NumberOfPoints="10000001" NumberOfLines="1"/>)"
                 "</PolyData></VTKFile>",
                 "NumberOfPoints comes to 10000001");
  expect_refused("a.tre",
                 all_replaced(all_replaced(kTube, "0.5 0", "0 0"), "Offset = 1.5 2 3",
                              "TransformMatrix = 1e300 0 0 0 1 0 0 0 1"),
                 "inf is no radius");
}

TEST(ModelSettings, SizesAreWholeAndWithinTheLimits) {
  const std::string intact = models::Settings::defaults(models::Modality::ct).to_json();
  const auto error_with = [&](const std::string& old, const std::string& with) {
    return test::error_of([&] { models::Settings::from_json(all_replaced(intact, old, with)); });
  };
  for (const char* window : {"[64,64,1e300]", "[64,64,520]", "[64,64,64.5]", "[64,64,64,64]"})
    EXPECT_THAT(error_with("[64,64,64]", window), HasSubstr("/windows/size"));
  for (const char* width : {"1e18", "4097", "4.5"})
    EXPECT_THAT(error_with("\"width\":", fmt::format("\"width\":{},\"was\":", width)),
                HasSubstr("/architecture/width"));
}

}  // namespace
}  // namespace dtunet::io
