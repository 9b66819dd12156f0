#include "io/centerlines/centerlines.hpp"

#include <fstream>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "io/centerlines/facts.hpp"
#include "io/centerlines/lengths.hpp"
#include "io/centerlines/vtk_arrays.hpp"
#include "io/centerlines/vtp.hpp"
#include "kernels/topology/betti.hpp"
#include "tests/support/support.hpp"
#include "vessel/geometry/points.hpp"
#include "vessel/geometry/tubes.hpp"

namespace dtunet::io {
namespace {

using testing::HasSubstr;
using Lines = std::vector<Polyline>;

/// What tests/fixtures/make_centerlines.py writes.
const Lines kFork{{{{1, 2, 3}, {2.5, 2, 3}, {4, 2.25, 3}}, {1.5, 1.25, 1}},
                  {{{4, 2.25, 3}, {5, 4, 3.5}}, {1, 0.75}},
                  {{{4, 2.25, 3}, {5, 1, 2.5}}, {1, 0.5}}};

const Grid kScan{{40, 40, 20}, {{{{0.5, 0, 0, -2}, {0, 0.5, 0, -1}, {0, 0, 0.8, 1}}}}};

void expect_same(const Lines& got, const Lines& want, double tolerance = 1e-12) {
  ASSERT_EQ(got.size(), want.size());
  for (size_t i = 0; i < got.size(); ++i) {
    ASSERT_EQ(got[i].points.size(), want[i].points.size());
    for (size_t j = 0; j < got[i].points.size(); ++j)
      EXPECT_LE(distance_between(got[i].points[j], want[i].points[j]), tolerance);
    EXPECT_THAT(got[i].radii_mm,
                testing::Pointwise(testing::DoubleNear(tolerance), want[i].radii_mm));
  }
}

std::string fixture_text(const std::string& name) {
  return std::string(text_of(MappedFile(test::fixture("centerlines/" + name)).bytes()));
}

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  return text.replace(text.find(old), old.size(), with);
}

class CenterlineFiles : public testing::Test {
 protected:
  Centerlines read(const std::string& name, std::string_view text,
                   const CenterlineOptions& options = {}) const {
    std::ofstream(folder / name) << text;
    return read_centerlines(folder / name, options);
  }

  Centerlines written_and_read(const std::string& name, const Lines& lines) const {
    return read(name, text_of(encode_centerlines(name, lines)));
  }

  void expect_refused(const std::string& name, const std::string& text, const std::string& cause,
                      const CenterlineOptions& options = {}) const {
    const std::string error = test::error_of([&] { read(name, text, options); });
    EXPECT_THAT(error, HasSubstr(name + ": "));
    EXPECT_THAT(error, HasSubstr(cause));
  }

  test::TempFolder folder;
};

TEST_F(CenterlineFiles, AreKnownByName) {
  EXPECT_EQ(centerline_stem("lines/Head.1.MRK.json"), "Head.1");
  EXPECT_TRUE(is_centerline_name("a.TRE"));
  EXPECT_FALSE(is_centerline_name("a_summary.json"));
  EXPECT_THAT(test::error_of([] { encode_centerlines("a.tre", {}); }), HasSubstr(".vtp"));
}

TEST_F(CenterlineFiles, ReadBackAsWritten) {
  const Lines ring_and_dot{{{{0.1, 0, 0}, {1, 0, 0}, {1, 1 / 3.0, 0}, {0.1, 0, 0}}}, {{{7, 7, 7}}}};
  for (const char* name : {"a.vtp", "a.mrk.json", "a.csv", "a.swc"}) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(written_and_read(name, {}).lines.empty());
    Centerlines fork = written_and_read(name, kFork);
    EXPECT_TRUE(fork.warnings.empty());
    std::ranges::sort(fork.lines, std::greater(),
                      [](const Polyline& line) { return line.radii_mm.back(); });
    expect_same(fork.lines, kFork, 0);
    const LineFacts facts(written_and_read(name, ring_and_dot).lines);
    EXPECT_EQ(facts.points, 4);
    EXPECT_EQ(facts.components, 2);
    EXPECT_EQ(facts.loops, 1);
    EXPECT_DOUBLE_EQ(facts.length_mm, length_along(ring_and_dot));
    EXPECT_FALSE(facts.radius_range_mm);
  }
  EXPECT_THAT(std::string(text_of(encode_centerlines("a.swc", ring_and_dot))),
              HasSubstr("# A loop is cut"));
}

TEST_F(CenterlineFiles, SwcTakesAnyOrderAndAnyDepth) {
  expect_same(
      read("a.swc", "30 3 4 2.25 3 1 20\n10 1 1 2 3 1.5 -1\n20\t3 2.5 2 3 1.25 10\r\n").lines,
      {{{{4, 2.25, 3}, {2.5, 2, 3}, {1, 2, 3}}, {1, 1.25, 1.5}}});
  Polyline chain;
  for (int i = 0; i < 100'000; ++i) chain.points.push_back({i / 64.0, 0, 0});
  EXPECT_TRUE(written_and_read("a.swc", {chain}).lines.at(0).points == chain.points);
}

TEST_F(CenterlineFiles, SwcFaultsNameTheirLine) {
  const std::string start = "# a comment\n1 0 0 0 0 1 -1\n";
  expect_refused("a.swc", start + "1 0 1 0 0 1 1", "line 3: line 2 has the id 1");
  expect_refused("a.swc", start + "2 0 1 0 0 1 9", "line 3: the parent 9");
  expect_refused("a.swc", start + "2 0 1 0 0 1 3\n3 0 2 0 0 1 2",
                 "line 3: point 2 is its own ancestor");
  expect_refused("a.swc", start + "2 0 nan 0 0 1 1", "line 3: (nan, 0, 0)");
  expect_refused("a.swc", start + "2 0 1 0 0 -2 1", "line 3: -2 is no radius");
  expect_refused("a.swc", start + "2 0 1 0", "line 3: has 4 fields");
}

TEST_F(CenterlineFiles, VtpIsReadInEachEncodingOfVtkAndNeverInPart) {
  for (const char* encoding : {"ascii", "base64", "base64_zlib_64", "appended_zlib", "appended_64",
                               "raw", "raw_zlib_big_endian"}) {
    SCOPED_TRACE(encoding);
    const std::string text = fixture_text(fmt::format("fork_{}.vtp", encoding));
    expect_same(read("a.vtp", text).lines, kFork);
    expect_refused("a.vtp", replaced(text, "Points=\"5\"", "Points=\"5000000\""),
                   "15 values where");
    for (size_t size = 1; size < text.size(); size += 13) {
      try {
        expect_same(read("a.vtp", text.substr(0, size)).lines, kFork);
      } catch (const std::runtime_error& error) {
        EXPECT_THAT(error.what(), HasSubstr("again"));
      }
    }
  }
  const std::string ascii = fixture_text("fork_ascii.vtp");
  expect_refused("a.vtp", replaced(ascii, "0 1 2 2", "0 1 5 2"),
                 "connectivity has the impossible value 5");
  expect_refused("a.vtp", replaced(ascii, "-2.5 -2 3", "nan -2 3"), "point 1: (nan");
  expect_refused("a.vtp", replaced(ascii, "Lines=\"3\"", "Lines=\"0\""), "no lines");
  expect_refused("a.vtp", replaced(fixture_text("fork_appended_zlib.vtp"), "ZLib", "LZ4"), "LZ4");
}

TEST_F(CenterlineFiles, VtpSharesPointsAndKeepsTextText) {
  const std::string name = "<b>\"&";
  const Bytes bytes = encode_vtp(kFork, {{name, std::vector<std::string>{"<b>=1+1", "", "é"}},
                                         {"length", std::vector<double>{1, 2, 3}}});
  EXPECT_EQ(text_of(bytes).find("b>"), std::string::npos);
  const VtkFile file(text_of(bytes));
  const pugi::xml_node piece = file.root().child("PolyData").child("Piece");
  const auto array = [&](const char* parent, const std::string& called) {
    return piece.child(parent).find_child_by_attribute("Name", called.c_str());
  };
  EXPECT_EQ(file.first_string(array("CellData", name)), "<b>=1+1");
  EXPECT_THAT(file.numbers(array("CellData", "length"), 3), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(file.numbers(array("Lines", "connectivity"), 7),
              testing::ElementsAre(0, 1, 2, 2, 3, 2, 4));
}

TEST_F(CenterlineFiles, TubesLieWhereItkPutsThem) {
  const std::string text = fixture_text("tubes.tre");
  expect_same(read("a.tre", text).lines, read("a.csv", fixture_text("tubes_world.csv")).lines,
              1e-4);
  expect_refused("a.tre", replaced(text, "NPoints = 3", "NPoints = 3000000000"),
                 "line 13: this tube has 3 points");
  expect_refused("a.tre", replaced(text, "ParentID = 0", "ParentID = 2"), "cycle");
  expect_refused("a.tre", replaced(text, "ParentID = 0", "ParentID = 7"), "line 13: 0 objects");
  expect_refused("a.tre", replaced(text, "\nID = 2", "\nID = 1"), "2 objects");
  expect_refused("a.tre", replaced(text, "-1 2.5", "-1 x"), "line 29: field 2");
}

TEST_F(CenterlineFiles, MarkupsAreBelieved) {
  const std::string text = R"({"markups": [
    {"type": "ClosedCurve", "coordinateSystem": "LPS", "controlPoints": [{"position": [1, 2, 3], "positionStatus": "DEFINED"},
     {"position": [0, 0, 0], "positionStatus": "undefined"}, {"position": [2, 2, 3]}]},
    {"type": "Plane"},
    {"type": "Line", "coordinateSystem": "RAS", "coordinateUnits": "um",
     "controlPoints": [{"position": [1000, 2000, 3000]}]}]})";
  const Centerlines got = read("a.mrk.json", text, {Coordinates::ras});
  expect_same(got.lines, {{{{-1, -2, 3}, {-2, -2, 3}, {-1, -2, 3}}}, {{{1, 2, 3}}}});
  EXPECT_THAT(got.warnings, testing::ElementsAre(HasSubstr("Plane"), HasSubstr("does not apply")));
  expect_refused("a.mrk.json", replaced(text, "[2, 2, 3]", "[2, null, 3]"),
                 "markups[0]: controlPoints[2]");
  expect_refused("a.mrk.json", text.substr(0, 60), "line 2");
  for (const auto& [system, sign] : {std::pair("LPS", -1.0), {"1", -1.0}, {"0", 1.0}}) {
    expect_same(read("a.fcsv",
                     fmt::format("# CoordinateSystem = {}\nF1,1,2,3,0,0,0,1,\"a, b\",,\n", system))
                    .lines,
                {{{{sign, 2 * sign, 3}}}});
  }
}

TEST_F(CenterlineFiles, TablesAreReadAsPeopleSaveThem) {
  for (const char* text :
       {"x,y,z,radius\n1,2,3,1.5\n2.5,2,3,1.25\n4,2.25,3,1",
        "\xEF\xBB\xBFScan 3\r\n\r\nX [mm];Y [mm];Z "
        "[mm];R\r\n1;2;3;1,5\r\n;;;\r\n2,5;2;3;1,25\r\n4;2,25;3;1\r\n",
        "Note\tDiameter\tZ\tY\tX\n\t3\t3\t2\t1\n\"a\nb\"\t2.5\t3\t2\t2.5\nc d\t2\t3\t2.25\t4\n",
        "\"PosX (cm)\", \"PosY (cm)\", \"PosZ (cm)\", radius_mm\n.1, .2, .3, 1.5\n.25, .2, .3, "
        "1.25\n.4, .225, .3, 1\n",
        "label,l,p,s,r\nF1,-1,-2,3,\"1,5\"\nF2,\"-2,5\",-2,3,\"1,25\"\nF3,-4,\"-2,25\",3,1\n",
        "# z y x r\n 3  2  1 1.5\n3 2 2.5e0 1.25\n3 2.25 +4 1\n"}) {
    SCOPED_TRACE(text);
    expect_same(read("a.csv", text).lines, {kFork[0]});
  }
  expect_same(read("a.csv", "Branch ID,x,y,z\nM1,1,1,1\nM2,5,5,5\nM1,2,1,1\n").lines,
              {{{{1, 1, 1}, {2, 1, 1}}}, {{{5, 5, 5}}}});
}

TEST_F(CenterlineFiles, TablesThatLeaveDoubtAreRefused) {
  expect_refused("a.csv", "1,2,3,4\n2,2,3,4\n", "add a header");
  expect_refused("a.csv", "1.5,2.5,3.5,1.5\n2,2,3,1\n", "add a header");
  expect_refused("a.csv", "a,b,c\n1,2,3\n", "line 1: \"a b c\" does not name");
  expect_refused("a.csv", "x,y,z\nn/a,2,3\n1,2,3\n", "line 2: field 1");
  expect_refused("a.csv", "x,y,z\n1,5,2,5,3,5\n", "line 2: has 6 fields");
  expect_refused("a.csv", "x;y;z\n1,234;2;3\n1.5;2;3\n", "one decimal mark");
  expect_refused("a.csv", "x,y,z,X\n1,2,3,4\n", "mean the same");
  expect_refused("a.csv", "\xFF\xFEx", "UTF-16");
}

TEST_F(CenterlineFiles, LoosePointsAreCutAtJumpsButNotPutInOrder) {
  std::vector<std::string> rows;
  for (const double y : {0.5, 20.5}) {
    for (int x = 0; x < 40; ++x) rows.push_back(fmt::format("{},{},0\n", x, y));
  }
  const Centerlines got = read("a.csv", fmt::to_string(fmt::join(rows, "")));
  EXPECT_EQ(got.lines.size(), 2);
  EXPECT_DOUBLE_EQ(length_along(got.lines), 78);
  EXPECT_THAT(got.warnings.at(0), HasSubstr("where they jump"));
  std::ranges::shuffle(rows, std::mt19937(1));
  expect_refused("a.csv", fmt::to_string(fmt::join(rows, "")), "--jumps");
  expect_refused("a.csv", fmt::format("segment,x,y,z\n1,{}", fmt::join(rows, "1,")), "--jumps");

  const char* fork = "x,y,z\n0,0,0\n1,0,0\n2,0,0\n3,0,0\n4,0,0\n1,0,0\n1,1,0\n";
  EXPECT_DOUBLE_EQ(length_along(read("a.csv", fork).lines), 5);
}

TEST_F(CenterlineFiles, ACurveMayBeSparseWhereItIsStraightButNotJump) {
  Polyline line;
  for (const double x : {0, 1, 2, 3, 4, 5, 6, 30, 31, 32}) line.points.push_back({x, 0, 0});
  for (const char* name : {"a.vtp", "a.mrk.json", "a.csv"}) {
    expect_same(written_and_read(name, {line}).lines, {line});
    Polyline rolled;
    for (int i = 1; i <= 12; ++i) rolled.points.push_back({1.0 * (i % 12), 0, 0});
    expect_refused(name, std::string(text_of(encode_centerlines(name, {rolled}))), "1 jump(s)");
  }
}

TEST_F(CenterlineFiles, ATrunkThatEachLineRepeatsCountsOnce) {
  // As vmtk writes them: from the inlet to each outlet, each sampled by itself.
  Lines lines;
  for (const auto& [fork, step, side] :
       {std::tuple(20.0, 0.5, 1), {20.0, 0.37, -1}, {8.0, 0.43, 1}}) {
    Polyline& line = lines.emplace_back();
    for (int i = 0; i * step < fork; ++i) line.points.push_back({i * step, 0, 0.03 * std::sin(i)});
    for (int i = 0; i <= 20; ++i) line.points.push_back({fork + 0.3 * i, 0.4 * i * side, 0});
    line.radii_mm.assign(line.points.size(), 1.2);
  }
  for (const char* name : {"a.vtp", "a.mrk.json", "a.csv"}) {
    const Lines merged = written_and_read(name, lines).lines;
    const LineFacts facts(merged);
    EXPECT_NEAR(facts.length_mm, 20 + 3 * 10, 0.2);
    EXPECT_EQ(facts.components, 1);
    EXPECT_EQ(facts.loops, 0);
    expect_same(written_and_read(name, merged).lines, merged);
  }
  const Lines side_by_side{{{{0, 0, 0}, {20, 0, 0}}, {1, 1}}, {{{0, 0, 0}, {20, 2, 0}}, {1, 1}}};
  expect_same(written_and_read("a.csv", side_by_side).lines, side_by_side);
}

TEST_F(CenterlineFiles, ColumnsAndRowsThatAreNoPartOfALineAreLeftOut) {
  const Lines bare{{kFork[0].points}};
  const std::string rows = "1,2,3,{0}\n2.5,2,3,{0}\n4,2.25,3,{0}\n";
  const auto table = [&](const std::string& header, const char* rest) {
    return read("a.csv", header + '\n' + fmt::format(fmt::runtime(rows), rest)).lines;
  };
  expect_same(table("x,y,z,r,g,b", "255,0,0"), bare);
  for (const char* unknown : {"-1", "NaN", "NA"}) expect_same(table("x,y,z,radius", unknown), bare);
  expect_same(table("R,A,S,Diameter (CE),Diameter (MIS)", "3,2.4"),
              {{kFork[0].points, {1.2, 1.2, 1.2}}});
  for (const char* text :
       {"segment,x,y,z\nleft M1,1,2,3\nLeft\xC2\xA0M1,2.5,2,3\nLeft  "
        "M1,4,2.25,3\nTotal,7.5,6.25,9\n",
        "label,r,a,s,defined\nA,1,2,3,1\nB,0,0,0,0.0\nC,2.5,2,3,1\nD,4,2.25,3,1\n"})
    expect_same(read("a.csv", text).lines, bare);
  EXPECT_EQ(read("a.csv", "x,y,z\n1,2,3\n2,2,3\n3,2,3\n4,2,3\n5,2,3\n15,10,15\n").lines.size(), 1);
  expect_same(
      read("a.fcsv", "F1,1,2,3,0,0,0,1,1,1,0,A,,,2,0\nF2,0,0,0,0,0,0,1,1,1,0,B,,,0,0\n").lines,
      {{{{1, 2, 3}}}});
}

TEST_F(CenterlineFiles, SwcFollowsItsHeaderAndMayLackRadii) {
  const std::string points = "1 0 -2 0 2 -1 -1\n2 0 -0.5 0 2 -1 1\n";
  const Lines want{{{{1, 2, 3}, {2.5, 2, 3}}}};
  for (const char* header :
       {"# OFFSET 3 2 1\n# SCALE 1.0 1.0 1.0\n", "# offset by eye\n#Offset: 3,2,1\n"})
    expect_same(read("a.swc", header + points).lines, want);
  expect_refused("a.swc", "# OFFSET 3 2\n" + points, "field 3 is missing");
  expect_refused("a.swc", "# SCALE 0.5 0.5 0.8\n" + points, "add --coordinates");
  EXPECT_EQ(length_along(read("a.swc", "# SCALE 2 2 2\n" + points, {Coordinates::ras}).lines), 1.5);
}

TEST_F(CenterlineFiles, VtpMayHaveARadiusForEachLine) {
  const Bytes bytes = encode_vtp({{kFork[0].points}, {{{9, 9, 9}, {9, 9, 7}}}},
                                 {{"Radius", std::vector<double>{1.2, 0.5}}});
  expect_same(read("a.vtp", text_of(bytes)).lines,
              {{kFork[0].points, {1.2, 1.2, 1.2}}, {{{9, 9, 9}, {9, 9, 7}}, {0.5, 0.5}}});
}

TEST_F(CenterlineFiles, TubesWithoutAParentBelongToTheOpeningGroup) {
  expect_same(
      read(
          "a.tre",
          "ObjectType = Scene\nObjectType = Group\nTransformMatrix = 0 -1 0 1 0 0 0 0 1\n"
          "Offset = 5 6 7\nEndGroup =\nObjectType = Tube\nID = 0\nNPoints = 1\nPoints =\n1 2 3 1\n")
          .lines,
      {{{{-3, -7, 10}}, {1}}});
}

TEST_F(CenterlineFiles, VesselsOfOneClassStayApart) {
  for (const int second_class : {1, 2}) {
    std::string text = second_class == 1 ? "x,y,z,vessel\n" : "x,y,z,label\n";
    for (const int y : {0, 20, 40, 60}) {
      for (int x = 0; x < 40; ++x)
        text += fmt::format("{},{},0,{}\n", x, y, y < 40 ? 1 : second_class);
    }
    const Centerlines got = read("a.csv", text);
    EXPECT_DOUBLE_EQ(length_along(got.lines), 4 * 39);
    EXPECT_THAT(got.warnings, testing::Contains(HasSubstr("where they jump")).Times(1));
  }
}

TEST_F(CenterlineFiles, AUnitMayBeSpeltOut) {
  expect_same(read("a.csv", "x,y,z,radius (microns)\n1,2,3,500\n2,2,3,250\n").lines,
              {{{{1, 2, 3}, {2, 2, 3}}, {0.5, 0.25}}});
}

TEST_F(CenterlineFiles, CoordinatesAreCheckedAgainstTheScan) {
  using enum Coordinates;
  const std::string mirrored = "1 0 -6.5 -8 3 1 -1\n";
  expect_refused("a.swc", mirrored, "read as RAS millimetres, 1 of its 1 points lie outside",
                 {{}, kScan});
  expect_refused("a.swc", mirrored, "add --coordinates lps", {{}, kScan});
  expect_same(read("a.swc", mirrored, {lps, kScan}).lines, {{{{6.5, 8, 3}}, {1}}});
  expect_refused("a.swc", "# SPACE=RAS\n" + mirrored, "correct what the file states", {lps, kScan});
  expect_refused("a.swc", "1 0 0 0 500 1 -1\n", "no --coordinates fits", {{}, kScan});
  EXPECT_THAT(read("a.swc", "1 0 0.5 0.5 3 1 -1\n", {{}, kScan}).warnings.at(0),
              HasSubstr("lps or voxels"));

  const std::string indices = "x,y,z,radius\n10,12,5,3\n";
  expect_refused("a.csv", indices, "--coordinates voxels or ras", {{}, kScan});
  expect_refused("a.csv", indices, "need their scan", {voxels});
  expect_same(read("a.csv", indices, {voxels, kScan}).lines, {{{{3, 5, 5}}, {1.5}}});
  expect_same(read("a.csv", "i,j,k,radius_mm\n10,12,5,3\n", {{}, kScan}).lines,
              {{{{3, 5, 5}}, {3}}});
}

TEST_F(CenterlineFiles, OfOtherProgramsAreRead) {
  const auto data = test::external_data("data/centerlines");
  if (!data) GTEST_SKIP() << "DTUNET_TEST_DATA is not set";
  for (const char* name : {"aorta-centerline.vtp", "P1_whole_brain_BraVa.swc"}) {
    const Lines lines = read_centerlines(*data / name).lines;
    const LineFacts facts(lines);
    EXPECT_EQ(facts.components, 1);
    EXPECT_TRUE(facts.radius_range_mm);
    const Centerlines again = written_and_read("a.csv", lines);
    expect_same(again.lines, lines);
    EXPECT_TRUE(again.warnings.empty());
  }
}

TEST(DrawnLines, AreConnectedAndThinHoweverTheyAreSampled) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> index(0, 19);
  for (int trial = 0; trial < 50; ++trial) {
    const Point from{index(random), index(random), index(random)};
    const Point to{20 + index(random), index(random), index(random)};
    for (const int pieces : {1, 7, 500}) {
      Polyline line;
      for (int i = 0; i <= pieces; ++i)
        line.points.push_back(kScan.to_world(point_between(from, to, 1.0 * i / pieces)));
      const Tensor mask = vessel::draw_centerlines({line}, kScan);
      ASSERT_EQ(kernels::betti_numbers(mask), (kernels::BettiNumbers{1, 0, 0}));
      const double steps =
          std::max({to[0] - from[0], std::abs(to[1] - from[1]), std::abs(to[2] - from[2])});
      ASSERT_NEAR(vessel::voxel_centres(mask, kScan).size(), steps + 1, 2);
      ASSERT_THAT(vessel::values_at(mask, kScan, {line.points.front(), line.points.back()}),
                  testing::Each(1));
    }
  }
}

TEST(DrawnTubes, DoNotNarrowWhereARadiusIsUnknown) {
  const std::vector<Point> points{{2, 5, 8}, {6, 5, 8}, {10, 5, 8}, {14, 5, 8}};
  EXPECT_EQ(vessel::draw_tubes({{points, {0, 2, 0, 2}}}, kScan).to_vector<uint8_t>(),
            vessel::draw_tubes({{points, {2, 2, 2, 2}}}, kScan).to_vector<uint8_t>());
}

TEST(DrawnTubes, AreTheBallsAlongTheirLine) {
  const Polyline taper{{{-4, 2, 5}, {14, 12, 11}}, {3, 0.1}};  // it starts outside
  const Tensor mask = vessel::draw_tubes({taper}, kScan);
  const Tensor line = vessel::draw_centerlines({taper}, kScan);
  for (int voxel = 0; voxel < mask.count(); ++voxel) {
    const int i = voxel % 40, j = voxel / 40 % 40, k = voxel / 1600;
    const Point at = kScan.to_world({1.0 * i, 1.0 * j, 1.0 * k});
    double outside_mm = INFINITY;
    for (int step = 0; step <= 200; ++step) {
      const Point centre = point_between(taper.points[0], taper.points[1], step / 200.0);
      outside_mm =
          std::min(outside_mm, distance_between(at, centre) - std::lerp(3, 0.1, step / 200.0));
    }
    if (outside_mm > 0 && outside_mm < 0.02) continue;  // between two of these balls
    ASSERT_EQ(mask.span<uint8_t>()[voxel] == 1,
              outside_mm <= 0 || line.span<uint8_t>()[voxel] == 1);
  }
}

}  // namespace
}  // namespace dtunet::io
