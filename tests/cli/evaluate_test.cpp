#include "kernels/topology/thinning.hpp"
#include "tests/cli/program.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Evaluate : public Program {
 protected:
  void put(const std::string& name, const Tensor& voxels) const {
    save(name + ".nii.gz", voxels, tube.grid);
  }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder / name) << text;
  }

  /// The mask in its first slices, with this value for the foreground.
  static Tensor first_slices(const Tensor& mask, int64_t slices, uint8_t value = 1) {
    Tensor part = Tensor::zeros(mask.shape(), DType::u8);
    for (int64_t i = 0; i < slices * mask.size(1) * mask.size(2); ++i)
      part.span<uint8_t>()[i] = mask.span<uint8_t>()[i] != 0 ? value : 0;
    return part;
  }

  json result(const std::string& arguments) const {
    const Outcome outcome = dtunet("evaluate --json " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.json();
  }

  Tensor half = first_slices(tube.lumen, 16);
  Tensor nothing = first_slices(tube.lumen, 0);
};

TEST_F(Evaluate, GivesPerfectScoresWhateverValueTheForegroundHas) {
  put("truth", tube.lumen);
  put("the same", first_slices(tube.lumen, 32, 255));
  const json scores = result("'the same.nii.gz' truth.nii.gz");
  for (const char* key : {"dice", "cldice", "ov_1.0", "ov_1.5"}) EXPECT_EQ(scores.at(key), 1);
  for (const char* key : {"ascd_mm", "betti0_error", "betti1_error", "euler_error"})
    EXPECT_EQ(scores.at(key), 0);
  EXPECT_THAT(dtunet("evaluate truth.nii.gz truth.nii.gz").out,
              testing::ContainsRegex("dice +1\n"));
}

TEST_F(Evaluate, TakesAPredictionInAnyAxisOrderButOnNoOtherGrid) {
  put("truth/0", tube.lumen);
  put("found/0", half);
  int count = 1;
  for (const kernels::AxisMap& map : kernels::AxisMap::all()) {
    put(fmt::format("truth/{}", count), tube.lumen);
    save(fmt::format("found/{}.nii", count++), kernels::permute(half, map),
         vessel::permuted(tube.grid, map));
  }
  io::Grid grid = tube.grid;
  grid.to_world.rows[0][0] *= 2.499999 / 2.5;
  put("truth/rounded", tube.lumen);
  save("found/rounded.nii", half, grid);
  grid.to_world.rows[0][3] += 0.25;
  put("truth/shifted", tube.lumen);
  save("found/shifted.nii", half, grid);

  const Outcome outcome = dtunet("evaluate found truth --json -q");
  expect_error(outcome, 1, "found/shifted.nii: its grid");
  const json all = outcome.json();
  EXPECT_EQ(all["failed"][0]["name"], "shifted");
  EXPECT_EQ(all["missing"], json::array({"shifted"}));
  ASSERT_EQ(all["cases"].size(), 51);
  for (json one : all["cases"]) {
    if (one["name"] == "shifted") continue;
    one["name"] = "0";
    EXPECT_EQ(one, all["cases"][0]);
  }
}

TEST_F(Evaluate, PairsExtractsResultsWithLabelsAndNamesWhatIsLeft) {
  for (const std::string name : {"a", "b_0000", "lone"}) put("labelsTr/" + name, tube.lumen);
  for (const std::string name : {"a_0000", "b_0000_0000", "stray_0000"}) {
    put("found/" + name, tube.image);
    put("found/" + name + "_lumen", tube.lumen);
    put("found/" + name + "_centerline", kernels::thin_lee(half));
    write("found/" + name + "_summary.json", "{}");
  }
  const Outcome outcome = dtunet("evaluate found labelsTr --json --only-predicted");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("stray"));
  EXPECT_EQ(outcome.json()["dice"], 1);
  EXPECT_EQ(outcome.json()["n"]["dice"], 2);
  EXPECT_EQ(outcome.json()["unpaired"], json({"lone.nii.gz", "stray_0000_lumen.nii.gz"}));

  const json lines = result("found labelsTr --predicted-is centerline --only-predicted");
  EXPECT_TRUE(lines.at("dice").is_null());
  EXPECT_LT(lines["recall_1.0"], 0.8);
  EXPECT_EQ(result("labelsTr found --only-predicted")["n"]["dice"], 2);
}

TEST_F(Evaluate, CountsAnEmptyPredictionAndKeepsNamesText) {
  for (const std::string name : {"a", "=1+1", "<b>=1+1"}) put("truth/" + name, tube.lumen);
  put("found/a", tube.lumen);
  put("found/<b>=1+1", tube.lumen);
  put("found/=1+1", nothing);
  const json all = result("found truth --csv scores.csv --pictures seen --thresholds 0.75,2");
  EXPECT_EQ(all["empty"], json::array({"=1+1"}));
  for (const char* key : {"dice", "cldice", "ov_0.75", "recall_2.0"})
    EXPECT_DOUBLE_EQ(all.at(key), 2.0 / 3);
  EXPECT_DOUBLE_EQ(all["ascd_mm"], std::hypot(20, 18, 16) / 3);
  EXPECT_THAT(text_of("scores.csv"),
              AllOf(StartsWith("row,method,case,group,dice,cldice,betti0_error,"),
                    HasSubstr("\nempty,\"found\",\"'=1+1\",\"all\",0,0,1,"),
                    HasSubstr("\ncase,\"found\",\"<b>=1+1\",\"all\",1,1,0,"),
                    HasSubstr("\nmean,\"found\",\"\",\"all\",0.6666667,")));
  EXPECT_EQ(files_in("seen").size(), 3);
  EXPECT_THAT(text_of("seen/a_evaluation.png"), StartsWith("\x89PNG"));
  EXPECT_THAT(dtunet("evaluate found truth").out, HasSubstr("3 scored, 1 of them empty"));
}

TEST_F(Evaluate, CountsAMissingOrBrokenPredictionAsEmpty) {
  for (const std::string name : {"a", "b", "c"}) put("truth/" + name, tube.lumen);
  for (const std::string name : {"crashed/a", "honest/a"}) put(name, tube.lumen);
  for (const std::string name : {"honest/b", "honest/c"}) put(name, nothing);
  write("crashed/c.nii.gz", text_of("truth/c.nii.gz").substr(0, 100));
  const Outcome outcome = dtunet("evaluate crashed truth --json --csv scores.csv");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no prediction for b, which counts as empty"));
  EXPECT_DOUBLE_EQ(outcome.json()["dice"], 1.0 / 3);
  EXPECT_EQ(outcome.json()["cases"], result("honest truth")["cases"]);
  EXPECT_THAT(text_of("scores.csv"), HasSubstr("\nmissing,\"crashed\",\"b\",\"all\",0,0,"));
}

TEST_F(Evaluate, ScoresByLabelWhereMasksHaveSeveral) {
  const auto labelled = [&](uint8_t first, uint8_t second) {
    Tensor labels = first_slices(tube.lumen, 32, second);
    for (int64_t i = 0; i < labels.count() / 2; ++i)
      labels.span<uint8_t>()[i] = first * tube.lumen.span<uint8_t>()[i];
    return labels;
  };
  for (const std::string name : {"one", "same", "swapped"}) put("truth/" + name, labelled(1, 2));
  put("found/one", labelled(1, 1));
  put("found/same", labelled(1, 2));
  put("found/swapped", labelled(2, 1));
  const json all = result("found truth");
  EXPECT_EQ(all["dice"], 1);
  // The two halves of the tube are equal.
  EXPECT_DOUBLE_EQ(all["cases"][0]["groups"]["label 1"]["dice"], 2.0 / 3);
  EXPECT_DOUBLE_EQ(all["cases"][0]["label_dice"], 1.0 / 3);
  EXPECT_EQ(all["cases"][1]["groups"]["label 2"], json({{"dice", 1}, {"cldice", 1}}));
  EXPECT_EQ(all["cases"][2]["groups"]["label 2"], json({{"dice", 0}, {"cldice", 0}}));

  put("half", half);
  const json plain = result("half.nii.gz truth/same.nii.gz");
  EXPECT_FALSE(plain.contains("label_dice"));
  EXPECT_EQ(plain["groups"]["label 1"]["recall_1.5"], 1);
  EXPECT_LT(plain["groups"]["label 2"]["recall_1.5"], plain["recall_1.5"]);
  EXPECT_FALSE(result("truth/same.nii.gz half.nii.gz").contains("groups"));
}

TEST_F(Evaluate, TestsTwoMethodsInPairs) {
  for (int i = 0; i < 5; ++i) {
    put(fmt::format("truth/{}", i), tube.lumen);
    put(fmt::format("worse/{}", i), first_slices(tube.lumen, 13 + i));
  }
  const json all = result("truth truth --against worse --by-radius");
  EXPECT_NEAR(all["paired"]["difference"]["dice"], 1 - all["against"]["dice"].get<double>(), 1e-12);
  EXPECT_EQ(all["paired"]["p_wilcoxon"]["dice"], 2.0 / 32);
  EXPECT_EQ(all["paired"]["pairs"]["groups"]["radius above 1.0 mm"]["recall_1.0"], 5);
}

TEST_F(Evaluate, ScoresInsideTheRegionsOfTheCasesThatHaveOne) {
  const Tensor everywhere = Tensor::from(std::vector<uint8_t>(half.count(), 1), half.shape());
  for (const std::string name : {"a", "b"}) {
    put("truth/" + name, half);
    put("found/" + name, tube.lumen);
  }
  put("regions/a", first_slices(everywhere, 16));
  const json cases = result("found truth --region regions")["cases"];
  EXPECT_EQ(cases[0]["dice"], 1);
  EXPECT_LT(cases[1]["dice"], 0.8);
}

TEST_F(Evaluate, JoinsTerritoriesByArteryAndByHemisphere) {
  std::vector<float> labels(half.count(), 300);
  std::fill_n(labels.begin(), labels.size() / 2, 1);
  put("atlas/labels", Tensor::from(labels, half.shape()));
  put("truth", tube.lumen);
  put("found", half);
  const std::string arguments = "found.nii.gz truth.nii.gz --territories atlas/labels.nii.gz";
  write("atlas/territories.tsv", "index\tname\r\n1\tMCA left\r\n300\tMCA right\tnote\r\n\r\n");
  const json all = result(arguments);
  const json& groups = all["groups"];
  EXPECT_EQ(groups.size(), 5);
  EXPECT_EQ(groups["left"], groups["MCA left"]);
  EXPECT_EQ(groups["MCA"]["recall_1.0"], all["recall_1.0"]);
  EXPECT_EQ(groups["left"]["recall_1.5"], 1);
  EXPECT_LT(groups["right"]["recall_1.5"], all["recall_1.5"]);

  write("bad.tsv", "1\tMCA left\n2 MCA right\n");
  expect_error(dtunet("evaluate " + arguments + " --territory-names bad.tsv"), 1,
               "bad.tsv: line 2");
}

TEST_F(Evaluate, RefusesWhatItCannotScore) {
  put("truth/a", tube.lumen);
  put("other/b", tube.lumen);
  put("empty", nothing);
  expect_error(dtunet("evaluate other truth"), 1, "no case is named");
  expect_error(dtunet("evaluate empty.nii.gz truth"), 1, "two files or two folders");
  expect_error(dtunet("evaluate absent truth"), 1, "absent: cannot read");
  expect_error(dtunet("evaluate truth/a.nii.gz empty.nii.gz"), 1, "the truth has no vessel");
  expect_error(dtunet("evaluate truth truth --csv truth/a.nii.gz"), 1, "input");
  expect_error(dtunet("evaluate truth truth --thresholds 1,nan"), 2, "nan");
  EXPECT_THAT(files_in("truth"), ElementsAre("a.nii.gz"));
  save("truth/a.nii", tube.lumen, tube.grid);
  expect_error(dtunet("evaluate truth truth"), 1, "the same case");
}

/// A line along x from 2 to 12 mm as SWC, whose radius grows from 0.2 to 1.2 mm.
std::string swc_line(int points, double y) {
  std::string text;
  for (int i = 0; i < points; ++i) {
    const double share = std::pow(i / (points - 1.0), 2);
    text += fmt::format("{} 0 {} {} 4.5 {} {}\n", i + 1, 2 + 10 * share, y, 0.2 + share, i);
  }
  return text;
}

TEST_F(Evaluate, ScoresTwoCenterlineFilesHoweverTheyAreSampled) {
  write("half.csv",
        "segment,l,p,s\n1,-2,-5.25,4.5\n1,-7,-5.25,4.5\n2,-2,-5.25,4.5\n2,-7,-5.25,4.5\n");
  for (const int points : {2, 300}) {
    write("truth.swc", swc_line(points, 5));
    const json scores = result("half.csv truth.swc --by-radius --pictures seen");
    EXPECT_NEAR(scores["acd_predicted_mm"], 0.25, 1e-9);
    EXPECT_DOUBLE_EQ(scores["recall_1.0"], 0.59);
    EXPECT_EQ(scores["betti0_error"], 0);
    EXPECT_TRUE(scores["dice"].is_null());
    EXPECT_EQ(scores["groups"]["radius up to 0.6 mm"]["true_points"], 40);
    EXPECT_EQ(scores["groups"]["radius above 1.0 mm"]["recall_1.0"], 0);
  }
  EXPECT_THAT(files_in("seen"), ElementsAre("truth_evaluation.png"));
  expect_error(dtunet("evaluate half.csv half.csv --by-radius"), 1, "no radius");
  write("none.csv", "x,y,z\n");
  EXPECT_NEAR(result("none.csv truth.swc")["ascd_mm"], 10, 0.01);

  const json facts = dtunet("info truth.swc --coordinates LPS --json").json();
  EXPECT_NEAR(facts["length_mm"], 10, 1e-9);
  EXPECT_EQ(facts["box_ras_mm"], json::parse("[[-12, -5, 4.5], [-2, -5, 4.5]]"));
}

TEST_F(Evaluate, LinesUpCenterlineFilesWithMasks) {
  const io::Grid grid{{40, 36, 32}, io::Affine::scaling({-0.5, -0.5, 0.5})};
  const Tensor line = Tensor::zeros(grid.shape(), DType::u8);
  const Tensor region = line.clone();
  std::fill_n(line.data<uint8_t>() + (9 * 36 + 10) * 40 + 4, 21, 1);
  std::fill_n(region.data<uint8_t>() + (9 * 36 + 10) * 40, 15, 1);
  save("region.nii", region, grid);
  save("masks/a_centerline.nii", line, grid);
  save("masks/b_centerline.nii", line, grid);
  std::filesystem::create_directory(folder / "lines");
  write("lines/a.swc", swc_line(2, 5));
  write("lines/b_graph.swc", swc_line(9, 5));
  write("lines/notes.txt", "traced twice");

  expect_error(dtunet("evaluate masks/a_centerline.nii lines/a.swc"), 1, "--coordinates lps");
  for (const std::string sides : {"masks lines", "lines masks"}) {
    const json scores = result(sides + " --coordinates lps");
    EXPECT_EQ(scores["n"]["ascd_mm"], 2);
    EXPECT_NEAR(scores["ascd_mm"], 0.25, 1e-6);
    EXPECT_EQ(scores["euler_error"], 0);
  }
  EXPECT_NEAR(result("lines lines --coordinates lps --region region.nii")["true_points"], 52.5,
              0.5);
  const json tubes =
      result("masks lines --coordinates lps --truth-is lumen --predicted-is centerline");
  EXPECT_EQ(tubes["recall_1.5"], 1);
  expect_error(dtunet("evaluate lines/a.swc lines/a.swc --truth-is lumen --coordinates ras"), 1,
               "voxels of a mask");
}

}  // namespace
}  // namespace dtunet::test
