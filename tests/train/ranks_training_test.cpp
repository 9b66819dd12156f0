// Several ranks against one process, through the program.

#include <fmt/core.h>

#include "tests/support/numbers.hpp"
#include "tests/train/launched.hpp"
#include "tests/train/toy_dataset.hpp"
#include "train/checkpoint.hpp"

namespace dtunet::train {
namespace {

using test::relative_error;

std::vector<double> flattened(const layers::StateDict& tensors) {
  std::vector<double> all;
  for (const auto& entry : tensors) {
    const std::vector<double> values = test::values_of(entry.second);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

class TrainingOnTwoRanks : public test::WithMpi {
 protected:
  struct Result {
    std::vector<double> losses;
    std::vector<double> weights;  // with the norms' running statistics
    std::vector<double> moments;
  };

  Result train(int ranks, int steps, const std::string& recipe = "dtunet") {
    if (runs_++ == 0) test::write_toy_dataset(folder / "data", 5);
    const std::string output = fmt::format("run{}", runs_);
    const std::string line = fmt::format(
        R"("$DTUNET" train data -o {} --device cpu --threads 1 --precision fp32 --batch 2 )"
        "--steps {} --width 4 --patch 16,16,16 --seed 1 --recipe {}",
        output, steps, recipe);
    const Outcome outcome = ranks == 1 ? run(line) : mpirun(line);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    const Checkpoint last = read_checkpoint(folder / output / "checkpoint.safetensors");
    EXPECT_EQ(last.processors.ranks, ranks);
    EXPECT_EQ(last.history.steps(), steps);
    return {{last.history.losses.begin(), last.history.losses.end()},
            flattened(last.model.weights),
            flattened(last.optimizer)};
  }

 private:
  int runs_ = 0;
};

TEST_F(TrainingOnTwoRanks, OneStepMatchesOneProcessToRounding) {
  const Result one = train(1, 1);
  const Result two = train(2, 1);
  EXPECT_LT(relative_error(two.losses, one.losses), 1e-6);
  EXPECT_LT(relative_error(two.weights, one.weights), 1e-4);
  // Adam's step hides a wrong factor in the gradients; its moments do not.
  EXPECT_LT(relative_error(two.moments, one.moments), 1e-4);
}

TEST_F(TrainingOnTwoRanks, LossesBySampleMatchOneProcess) {
  for (const auto& [recipe, steps] :
       {std::pair{"cascade", 3}, {"unet-cldice-boolean", 1}, {"unet-skeleton-recall", 1}}) {
    const Result one = train(1, steps, recipe);
    const Result two = train(2, steps, recipe);
    EXPECT_LT(relative_error(two.losses, one.losses), 1e-5) << recipe;
    EXPECT_LT(relative_error(two.moments, one.moments), 1e-3) << recipe;
  }
}

TEST_F(TrainingOnTwoRanks, FourStepsFollowOneProcessAndRepeatTheirBits) {
  const Result one = train(1, 4);
  const Result two = train(2, 4);
  EXPECT_LT(relative_error(two.losses, one.losses), 1e-5);
  // Once rounding moves an activation across a leaky ReLU's kink, Adam widens the gap. One process
  // can drift from itself by 1e-3 when alpha changes in its seventh digit.
  EXPECT_LT(relative_error(two.weights, one.weights), 5e-3);
  EXPECT_TRUE(train(2, 4).weights == two.weights);
}

}  // namespace
}  // namespace dtunet::train
