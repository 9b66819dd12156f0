#include "train/recipe/stages.hpp"

#include <gmock/gmock.h>

#include "models/cascade.hpp"
#include "tests/models/golden.hpp"
#include "tests/support/numbers.hpp"
#include "train/criterion.hpp"

namespace dtunet::train {
namespace {

using layers::StateDict;
using models::Cascade;
using test::error_of;
using test::values_of;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

Recipe recipe(const std::string& base, const std::string& more = R"("seed": 0)") {
  return Recipe::from_json(fmt::format(R"({{"base": "{}", {}}})", base, more));
}

class Recipes : public test::OnEachDevice {
 protected:
  /// Eight steps on the peer's batch, from its weights.
  std::vector<double> losses_of(const std::string& base, const std::string& more = R"("seed": 0)") {
    const Recipe made = recipe(base, R"("steps": 8, )" + more);
    start.clear();
    for (const auto& [name, tensor] : test::golden("cascade4.weights")) {
      if (base == "cascade") {
        start[name] = tensor;
      } else if (name.starts_with(Cascade::kSegmentation)) {
        start[name.substr(Cascade::kSegmentation.size())] = tensor;
      }
    }
    TrainStep train_step(train_step_options(made, {made.architecture, 4}, stage_at(made, 0), 3),
                         start, test::golden_batch(DType::f32, device(), "cascade4"));
    std::vector<double> losses(8);
    for (int step = 0; step < 8; ++step) losses[step] = values_of(train_step.step(step))[0];
    end = train_step.weights();
    return losses;
  }

  /// The changes of the loss are compared, since those are what the optimizer makes.
  static void expect_curve(std::vector<double> got, const std::string& name) {
    std::vector<double> want = values_of(test::golden("cascade4.curves").at(name));
    EXPECT_NEAR(got[0], want[0], 1e-5) << name;
    for (auto* curve : {&got, &want}) {
      for (int step = 7; step >= 0; --step) (*curve)[step] -= (*curve)[0];
    }
    EXPECT_LT(test::relative_error(got, want), 5e-3) << name;
  }

  void expect_to_have_changed_only(const std::string& prefix) const {
    for (const auto& [name, tensor] : start) {
      if (!name.ends_with(".weight")) continue;
      EXPECT_EQ(values_of(tensor) != values_of(end.at(name)), name.starts_with(prefix)) << name;
    }
  }

  StateDict start;
  StateDict end;
};

TEST_P(Recipes, EachStageOfTheCascadeFollowsPyTorch) {
  expect_curve(losses_of("cascade", R"("stages": [1, 0, 0])"), "segmentation");
  expect_to_have_changed_only(Cascade::kSegmentation);
  expect_curve(losses_of("cascade", R"("stages": [0, 1, 0])"), "skeleton");
  expect_to_have_changed_only(Cascade::kSkeleton);
  expect_curve(losses_of("cascade", R"("stages": [0, 0, 1])"), "frozen");
  expect_to_have_changed_only(Cascade::kSegmentation);
  expect_curve(losses_of("cascade", R"("stages": [0, 0, 1], "freeze_skeleton": false)"),
               "unfrozen");
  expect_to_have_changed_only("");
}

TEST_P(Recipes, TheBaselinesFollowPyTorch) {
  expect_curve(losses_of("unet"), "segmentation");
  expect_curve(losses_of("unet-cldice-soft", R"("alpha_onset": 0.5)"), "soft");
  expect_curve(losses_of("unet-skeleton-recall"), "recall");
}

TEST_P(Recipes, TheNoiseFollowsTheSeedAndTheGradientIsOptional) {
  for (const std::string base : {"unet-cldice-euler", "unet-cldice-boolean"}) {
    const std::vector<double> usual = losses_of(base);
    EXPECT_EQ(losses_of(base), usual);
    EXPECT_NE(losses_of(base, R"("seed": 1)")[0], usual[0]);
    const std::vector<double> through = losses_of(base, R"("skeleton_gradient": true)");
    EXPECT_EQ(through[0], usual[0]);
    EXPECT_NE(through[1], usual[1]);
  }
}

TEST_P(Recipes, APatchThatIsRightlyFoundEmptyGetsNoLargeGradient) {
  const Shape shape{1, 8, 8, 8, 1};
  const Tensor none = Tensor::zeros(shape, DType::u8, device());
  const Tensor logits = kernels::affine(Tensor::zeros(shape, DType::f32, device()), 0, -9);
  for (const Loss loss : {Loss::cldice_euler, Loss::cldice_boolean}) {
    const Criterion criterion({.loss = loss, .alpha = 0.5}, models::Architecture::Kind::unet,
                              Stage::whole, {logits, none, none, {}, {}}, {});
    const auto output = autograd::Variable::parameter(logits);
    backward(criterion({output}));
    EXPECT_THAT(values_of(output.take_grad()), testing::Each(testing::DoubleNear(0, 1e-3)));
  }
}

DTUNET_ON_EACH_DEVICE(Recipes);

TEST(Stages, ShareTheSteps) {
  EXPECT_THAT(stages_of(recipe("cascade", R"("steps": 10)")),
              ElementsAre(FieldsAre(Stage::segmentation, 0, 3), FieldsAre(Stage::skeleton, 3, 7),
                          FieldsAre(Stage::whole, 7, 10)));
  EXPECT_THAT(stages_of(recipe("cascade", R"("steps": 9, "stages": [0, 2, 1])")),
              ElementsAre(FieldsAre(Stage::skeleton, 0, 6), FieldsAre(Stage::whole, 6, 9)));
  EXPECT_THAT(error_of([] { recipe("cascade", R"("steps": 2)"); }), HasSubstr("skeleton stage"));
  EXPECT_THAT(error_of([] { recipe("cascade", R"("stages": [0, 0, 0])"); }),
              HasSubstr("at least one stage"));
}

TEST(Stages, TheDefaultsAreThePapers) {
  const Recipe unet = recipe("unet-cldice-boolean");
  EXPECT_THAT(unet.patch, ElementsAre(64, 192, 192));
  EXPECT_EQ(unet.steps, 750 * 250);
  EXPECT_EQ(unet.batch, 2);
  EXPECT_EQ(unet.alpha, 0.5);
  EXPECT_EQ(unet.augmentation, Augmentation::nnunet);
  EXPECT_TRUE(unet.z_score && !unet.skeleton_gradient);
  EXPECT_EQ(Recipe::from_json(unet.to_json()).settings(), unet.settings());
}

TEST(Stages, AKeyThatWouldDoNothingIsRefused) {
  const auto expect_refused = [](const char* base, const char* more, const char* cause) {
    EXPECT_THAT(error_of([&] { recipe(base, more); }), HasSubstr(cause));
  };
  expect_refused("unet", R"("iterations": 3)", "iterations has an effect only with a cldice");
  expect_refused("cascade", R"("alpha": 0.3)", "alpha has an effect only");
  expect_refused("unet-cldice-soft", R"("alpha": 0)", "is plain Dice");
  expect_refused("dtunet", R"("momentum": 0.5)", "the optimiser sgd");
  expect_refused("cascade", R"("loss": "cldice-soft")", "two outputs");
  expect_refused("unet-cldice-euler", R"("iterations": "auto")", "a number of iterations");
  expect_refused("cascade", R"("patch": [64, 100, 64])", "not [64,100,64]");
}

TEST(Stages, ARunWhoseRateFallsCannotBeMadeLonger) {
  EXPECT_THAT(
      error_of([] {
        recipe("unet", R"("steps": 20)").expect_to_continue(recipe("unet", R"("steps": 10)"));
      }),
      HasSubstr("steps 10, not 20"));
}

}  // namespace
}  // namespace dtunet::train
