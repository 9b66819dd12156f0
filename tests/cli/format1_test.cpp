// Models and checkpoints of format 1, as release 0.2.0 wrote them. Every release must open them.

#include <sstream>

#include "tests/cli/program.hpp"

namespace dtunet {
namespace {

class Format1 : public test::Program, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const std::string unpack =
        fmt::format("tar -xzof '{}' -C '{}'", test::fixture("format1/runs.tar.gz").string(),
                    folder.path().string());
    ASSERT_EQ(std::system(unpack.c_str()), 0);
  }

  std::vector<uint8_t> mask(const std::string& name) const {
    return io::read_mask(folder / name).voxels.to_vector<uint8_t>();
  }

  std::vector<double> losses(const std::string& log) const {
    std::istringstream rows(text_of(log));
    std::vector<double> all;
    std::string row;
    std::getline(rows, row);
    while (std::getline(rows, row)) all.push_back(std::stod(row.substr(row.find(',') + 1)));
    return all;
  }
};

TEST_P(Format1, TheModelFindsWhatItFoundThen) {
  const test::Outcome outcome = dtunet(fmt::format(
      "extract data/imagesTr/tubes0_0000.nii.gz -o out --model {}/run/model.safetensors "
      "--centerline network --precision fp32 --device cpu",
      GetParam()));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const std::string part : {"lumen", "centerline"}) {
    const auto then = mask(fmt::format("{}/{}.nii.gz", GetParam(), part));
    EXPECT_GT(std::ranges::count(then, 1), 40);
    EXPECT_TRUE(mask("out/tubes0_0000_" + part + ".nii.gz") == then) << part;
  }
}

TEST_P(Format1, TheInterruptedRunGoesOnAsItDidThen) {
  const std::string log = GetParam() + "/run/log.csv";
  ASSERT_EQ(losses(log).size(), 140);
  const test::Outcome outcome =
      dtunet(fmt::format("train data -o {}/run --resume --device cpu", GetParam()));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  // Another processor adds in another order.
  EXPECT_THAT(losses(log),
              testing::Pointwise(testing::DoubleNear(1e-3), losses(GetParam() + "/finished.csv")));
}

INSTANTIATE_TEST_SUITE_P(, Format1, testing::Values("dtunet", "cascade"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace dtunet
