#include "train/recipe/recipe.hpp"

#include <fstream>

#include <gmock/gmock.h>

#include "tests/support/support.hpp"

namespace dtunet::train {
namespace {

using test::error_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = models::Architecture::Kind;

Recipe from_file(const std::string& text) {
  const test::TempFolder folder;
  std::ofstream(folder / "mine.json") << text;
  return Recipe::with(read_recipe(folder / "mine.json"));
}

Recipe with(const std::string& key, const std::string& value) {
  return Recipe::with(parse_setting(key, value));
}

TEST(Recipe, TheDefaultIsThePapers) {
  const Recipe paper = Recipe::with(read_recipe("dtunet"));
  EXPECT_EQ(paper.architecture, Kind::dtunet);
  EXPECT_EQ(paper.width, 32);
  EXPECT_THAT(paper.patch, ElementsAre(64, 64, 64));
  EXPECT_EQ(paper.batch, 4);
  EXPECT_EQ(paper.rate, 1e-3);
  EXPECT_EQ(paper.weight_decay, 5e-4);
  EXPECT_EQ(paper.alpha, 0.2);
  EXPECT_TRUE(paper.flips && paper.elastic > 0);
  EXPECT_EQ(Recipe::with(read_recipe("dtunet-no-fusion")).architecture, Kind::no_fusion);
  for (const std::string target : {"lumen", "centerline", "distance", "heatmap"}) {
    const Recipe unet = Recipe::with(read_recipe("unet-" + target));
    EXPECT_EQ(unet.architecture, Kind::single_decoder);
    EXPECT_EQ(name_of(unet.target), target);
  }
}

TEST(Recipe, AFileChangesItsBaseHoweverItWasSaved) {
  for (const std::string text : {R"({"steps": 1000, "target": "heatmap", "base": "unet-lumen"})",
                                 "\xEF\xBB\xBF// mine\r\n{\r\n\"base\": \"unet-heatmap\", /* few "
                                 "*/ \"steps\": 1e3\r\n}\r\n"}) {
    const Recipe recipe = from_file(text);
    EXPECT_EQ(recipe.steps, 1000);
    EXPECT_EQ(recipe.architecture, Kind::single_decoder);
    EXPECT_EQ(recipe.target, models::Target::heatmap);
  }
}

TEST(Recipe, TypedValuesNeedNoQuotesOrBrackets) {
  EXPECT_THAT(with("patch", "16, 64,32").patch, ElementsAre(16, 64, 32));
  EXPECT_THAT(with("frozen", "down_1,bridge").frozen, ElementsAre("down_1", "bridge"));
  EXPECT_THAT(with("frozen", R"(["out"])").frozen, ElementsAre("out"));
  EXPECT_EQ(with("alpha", ".5").alpha, 0.5);
  EXPECT_EQ(with("seed", "007").seed, 7);
  EXPECT_EQ(with("fold", "all").fold, Recipe::kAllFolds);
  EXPECT_EQ(with("modality", "ct").modality, models::Modality::ct);
  EXPECT_EQ(with("brain_mask", "false").brain_mask, std::optional(false));
  EXPECT_EQ(with("init", "12").init, "12");
}

TEST(Recipe, ComesBackFromItsOwnFile) {
  const Recipe recipe = from_file(R"({"rate": 3.3e-5, "fold": "none", "frozen": ["down"],
      "validate_every": 7, "seed": 9007199254740991, "brain_mask": true, "init": "a \"b\""})");
  const Recipe again = from_file(recipe.to_json());
  EXPECT_EQ(again.settings(), recipe.settings());
  EXPECT_EQ(again.rate, 3.3e-5);
  EXPECT_EQ(again.seed, 9007199254740991);
  EXPECT_EQ(again.validate_every, 7);
}

TEST(Recipe, AnErrorNamesTheKeyAndTheChoices) {
  const auto expect_refused = [](const std::string& text, const std::string& cause) {
    EXPECT_THAT(error_of([&] { from_file(text); }), HasSubstr(cause));
  };
  expect_refused(R"({"stpes": 1})", "mine.json: unknown key 'stpes'; the choices are architecture");
  expect_refused(R"({"steps": "many"})", "steps must be a whole number from 1");
  expect_refused(R"({"steps": 2.5})", "not 2.5");
  expect_refused(R"({"alpha": 1.5})", "alpha must be a number from 0 to 1, not 1.5");
  expect_refused(R"({"flips": 1})", "flips must be true or false");
  expect_refused(R"({"fold": -1})", "all, none or a whole number");
  expect_refused(R"({"patch": [20, 64, 64]})", "multiples of 8 up to 512, not [20,64,64]");
  expect_refused(R"({"base": "vnet"})", "unet-skeleton-recall, not \"vnet\"");
  expect_refused(R"({"seed": 1, "seed": 2})", "\"seed\" twice");
  expect_refused("{\n\"seed\": 1,,}", "line 2");
  expect_refused("[1]", "JSON object");
  expect_refused(R"({"target": "heatmap"})", "unet-heatmap");
  expect_refused(R"({"base": "unet-lumen", "alpha": 0.3})", "two decoders");
  EXPECT_THAT(error_of([] { read_recipe("vnet"); }), HasSubstr("dtunet-no-fusion"));
  EXPECT_THAT(error_of([] { with("rate", "nan"); }), HasSubstr("rate must be"));
}

TEST(Recipe, ARunMayGetMoreStepsButNoOtherSettings) {
  with("steps", "30000").expect_to_continue({});
  with("checkpoint_seconds", "1").expect_to_continue({});
  EXPECT_THAT(error_of([] { from_file(R"({"steps": 5, "seed": 1})").expect_to_continue({}); }),
              AllOf(HasSubstr("steps 20000, not 5"), HasSubstr("seed 0, not 1")));
}

TEST(Recipe, ValidatesAboutTenTimesAndAtTheEnd) {
  const auto validated = [](const Recipe& recipe) {
    std::vector<int64_t> steps;
    for (int64_t step = 0; step <= recipe.steps; ++step) {
      if (recipe.validates_after(step)) steps.push_back(step);
    }
    return steps;
  };
  EXPECT_THAT(validated(with("steps", "25")), ElementsAre(3, 6, 9, 12, 15, 18, 21, 24, 25));
  EXPECT_EQ(validated({}).size(), 20);
  EXPECT_THAT(validated(with("validate_every", "15000")), ElementsAre(15000, 20000));
}

}  // namespace
}  // namespace dtunet::train
