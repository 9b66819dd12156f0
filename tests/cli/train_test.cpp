// dtunet train, from a data set to a model that extract runs.

#include "models/model_file.hpp"
#include "tests/cli/training_program.hpp"
#include "tests/support/numbers.hpp"
#include "train/data/dataset.hpp"

namespace dtunet {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kEnoughToLearn = "--steps 80 --rate 0.02 --set validate_every=40 ";

class Train : public test::TrainingProgram {
 protected:
  models::Model model(const std::string& name) const { return models::load_model(folder / name); }
  train::DataSet data() const { return train::DataSet::open(folder / "data"); }
};

TEST_F(Train, LearnsAndReportsTheDiceThatExtractGets) {
  const auto outcome = trained(kTiny + kEnoughToLearn + "-o run");
  EXPECT_THAT(files_in("run"),
              ElementsAre(".lock", "checkpoint.safetensors", "curves.svg", "last.safetensors",
                          "log.csv", "model.safetensors", "recipe.json", "scores.csv"));
  EXPECT_EQ(std::ranges::count(text_of("run/log.csv"), '\n'), 81);
  EXPECT_GT(outcome["runs"][0]["seconds_per_step"], 0);
  EXPECT_GT(outcome["mean"]["dice"], 0.7);

  const train::Case held_out = data().folds[0].validation[0];
  fs::copy_file(held_out.image, folder / "scan.nii.gz");
  ASSERT_EQ(dtunet("extract scan.nii.gz -o out --model run/model.safetensors").status, 0);
  const auto scores = outcome["runs"][0]["cases"][0];
  EXPECT_EQ(scores["name"], held_out.name);
  EXPECT_NEAR(scores["dice"].get<double>(),
              test::dice(io::read_mask(folder / "out/scan_lumen.nii.gz").voxels,
                         io::read_mask(held_out.label).voxels),
              1e-9);
}

TEST_F(Train, EveryRecipeFindsTheCenterline) {
  for (const std::string target : {"lumen", "centerline", "distance", "heatmap"}) {
    const auto outcome =
        trained(fmt::format("{0} {1} -o {2} --recipe unet-{2}", kTiny, kEnoughToLearn, target));
    EXPECT_GT(outcome["mean"]["overlap"], 0.7) << target;
    const models::Settings settings = model(target + "/model.safetensors").settings;
    EXPECT_EQ(name_of(settings.architecture.kind), "single-decoder");
    EXPECT_EQ(name_of(settings.target), target);
  }
  const auto outcome = trained(kTiny + kEnoughToLearn + "-o run --recipe dtunet-no-fusion");
  EXPECT_GT(outcome["mean"]["overlap"], 0.7);
  EXPECT_EQ(name_of(model("run/model.safetensors").settings.architecture.kind), "dtunet-no-fusion");
}

TEST_F(Train, TheResolvedRecipeRepeatsTheRun) {
  trained("-o first --width 4 --patch 8,16,24 --steps 1 --seed 3 --set flips=false");
  EXPECT_THAT(model("first/model.safetensors").settings.window, ElementsAre(24, 16, 8));
  trained("-o second --recipe first/recipe.json");
  expect_same_files("first", "second");
  trained("-o third --recipe first/recipe.json --seed 4");
  EXPECT_GT(test::relative_error(model("third/last.safetensors").weights.at("out.weight"),
                                 model("first/last.safetensors").weights.at("out.weight")),
            0.1);
}

TEST_F(Train, WithoutAFoldTheLastModelIsTheResult) {
  EXPECT_FALSE(trained(kTiny + "-o run --steps 2 --fold none").contains("mean"));
  EXPECT_TRUE(text_of("run/model.safetensors") == text_of("run/last.safetensors"));
  EXPECT_THAT(model("run/model.safetensors").settings.description,
              HasSubstr("2 steps of 2 patches from 5 scan"));
}

TEST_F(Train, ThePapersWayRoundValidatesOnFourFifths) {
  EXPECT_EQ(trained(kTiny + "-o run --steps 1 --set swap_split=true")["runs"][0]["cases"].size(),
            4);
}

TEST_F(Train, AModelForCtSeesOnlyTheBrain) {
  trained(kTiny + "-o run --steps 1 --fold none --set modality=ct");
  const models::Settings settings = model("run/model.safetensors").settings;
  EXPECT_TRUE(settings.brain_mask && settings.zero_outside_mask);
  EXPECT_EQ(settings.intensity.high, 850);
  EXPECT_EQ(settings.spacing_mm, data().spacing);
}

TEST_F(Train, FineTuningKeepsTheModelsSettingsAndFrozenWeights) {
  trained("-o run --init mr --steps 1 --batch 2 --patch 16,16,16 --fold none --set frozen=down");
  const models::Model before = models::load_model("mr");
  models::Model after = model("run/model.safetensors");
  for (const auto& [name, tensor] : before.weights) {
    if (!name.ends_with("conv1.weight")) continue;
    EXPECT_EQ(test::relative_error(after.weights.at(name), tensor) == 0, name.starts_with("down"))
        << name;
  }
  EXPECT_THAT(after.settings.description,
              AllOf(HasSubstr("Fine-tuned"), HasSubstr(before.settings.description)));
  after.settings.description = before.settings.description;
  after.settings.window = before.settings.window;
  EXPECT_EQ(std::exchange(after.settings.overlap, before.settings.overlap), 0.25);
  EXPECT_EQ(after.settings, before.settings);
}

TEST_F(Train, RefusesWhatContradictsTheModelToFineTune) {
  expect_error(train("-o run --init mr --width 12"), 1, "has width 8, not 12");
  expect_error(train("-o run --init mr --recipe unet-lumen"), 1, "architecture");

  expect_error(train("-o run --init mr --set frozen=encoder"), 1, "down_1");
  expect_error(train("-o run --init missing"), 1, "missing");
}

TEST_F(Train, AWrongCallNamesTheValue) {
  expect_error(train("-o run --patch 20,64,64"), 2, "not [20,64,64]");
  expect_error(train("-o run --recipe vnet"), 2, "unet-lumen");
  expect_error(train("-o run --set flips"), 2, "KEY=VALUE");
  expect_error(train("-o run --set flip=false"), 2, "flips");
  EXPECT_FALSE(fs::exists(folder / "run"));
  expect_error(train("-o run --fold 5"), 1, "no fold 5");
}

TEST_F(Train, EveryFaultyCaseIsNamed) {
  const std::vector<train::Case> cases = data().cases;
  fs::remove(cases[1].label);
  fs::resize_file(cases[3].image, 100);
  const test::Outcome outcome = train("-o run");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(cases[1].name), HasSubstr(cases[3].name)));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 3) << outcome.err;
}

TEST_F(Train, AModelOfTheOtherModalityIsFineTunedOnTheDataSetsIntensities) {
  trained("-o run --init ct --steps 1 --batch 2 --patch 16,16,16 --fold none");
  const auto facts = dtunet("info run/model.safetensors --json").json();
  EXPECT_EQ(facts["modality"], "mr");
  EXPECT_EQ(facts["intensity"]["kind"], "percentiles");
  EXPECT_EQ(facts["brain_mask"], false);
}

TEST_F(Train, CasesThatCannotBePreprocessedAreAllNamedBeforeTheFirstStep) {
  for (const std::string name : {"metres", "microns"}) {
    test::ToyCase toy(0);
    const double size = name == "metres" ? 5e-4 : 5e2;
    toy.grid.to_world = io::Affine::scaling({size, size, size});
    test::write_volume(folder / ("data/imagesTr/" + name + "_0000.nii.gz"), toy.image, toy.grid);
    test::write_volume(folder / ("data/labelsTr/" + name + ".nii.gz"), toy.lumen, toy.grid);
  }
  const test::Outcome outcome = train("-o run --steps 1" + kTiny);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("metres: "), HasSubstr("microns: "), HasSubstr("unit seems wrong")));
  EXPECT_THAT(files_in("run"), testing::ElementsAre(".lock"));
}

TEST_F(Train, ANonFiniteLossLeavesTheLastGoodFiles) {
  expect_error(train(kTiny + "-q -o run --fold none --rate 1e30 --set checkpoint_seconds=0"), 1,
               "not finite at step 2");
  EXPECT_THAT(model("run/last.safetensors").settings.description, HasSubstr("for 1 steps"));
  expect_error(train("-q -o run --resume"), 1, "not finite at step 2");
}

TEST_F(Train, AllFoldsAreGathered) {
  trained(kTiny + "-o run --steps 1 --fold all");
  fs::remove_all(folder / "run/fold_3");
  const auto outcome = trained("-o run --resume");
  ASSERT_EQ(outcome["runs"].size(), kCases);
  EXPECT_TRUE(outcome.contains("sd_of_folds"));
  for (const train::Case& files : data().cases)
    EXPECT_THAT(text_of("run/scores.csv"), HasSubstr(files.name));
  trained(kTiny + "-o alone --steps 1 --fold 3");
  expect_same_files("alone", "run/fold_3");
  expect_error(train("-o run --resume --fold 1"), 1, "fold \"all\", not 1");
}

}  // namespace
}  // namespace dtunet
