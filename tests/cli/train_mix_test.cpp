// Runs that mix a data set with phantoms, painted vessels and a teacher's labels.

#include "models/model_file.hpp"
#include "tests/cli/training_program.hpp"

namespace dtunet {
namespace {

using testing::HasSubstr;

class TrainMixed : public test::TrainingProgram {
 protected:
  void remove_label(int index) const {
    std::filesystem::remove(folder / "data/labelsTr" / ("toy" + std::to_string(index) + ".nii.gz"));
  }
};

TEST_F(TrainMixed, ResumesToTheSameBitsAndGetsTheBuiltInPreprocessing) {
  const std::string mix =
      kTiny + "--set phantom_share=0.3 --set painted_share=0.4 --set validate_every=3 ";
  trained("-o whole --steps 6" + mix);
  trained("-o halves --steps 3" + mix);
  trained("-o halves --steps 6 --resume");
  expect_same_files("whole", "halves");

  const models::Settings settings = models::load_model(folder / "whole/last.safetensors").settings;
  EXPECT_EQ(settings.intensity, models::load_model("mr").settings.intensity);
  EXPECT_THAT(settings.description, HasSubstr("30 % from synthetic phantoms"));
}

TEST_F(TrainMixed, ATeacherLabelsTheScansWithoutLabelsAndNoFoldValidatesOnThem) {
  for (const int index : {0, 2, 4}) remove_label(index);
  EXPECT_THAT(train("-o none --steps 1" + kTiny).err, HasSubstr("set a teacher"));

  const test::Outcome outcome = train("-o run --steps 1 --fold all --set teacher=mr" + kTiny);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("3 of 5 cases are model-labelled"));
  EXPECT_THAT(outcome.err, HasSubstr("on 4 mr scan(s), validating on 1"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("marks no vessel")));
  const std::string scores = text_of("run/scores.csv");
  for (int index = 0; index < kCases; ++index)
    EXPECT_EQ(scores.find("toy" + std::to_string(index)) != std::string::npos, index % 2 == 1)
        << index;
}

TEST_F(TrainMixed, RefusesSharesOverOneAndATeacherWithNothingToDo) {
  EXPECT_THAT(train("-o a --set phantom_share=0.6 --set painted_share=0.5" + kTiny).err,
              HasSubstr("add up to over 1"));
  EXPECT_THAT(train("-o b --set teacher=mr" + kTiny).err, HasSubstr("nothing to label"));
}

}  // namespace
}  // namespace dtunet
