#include <cmath>

#include "tests/cli/program.hpp"

namespace dtunet::test {
namespace {

using testing::HasSubstr;

double sum_of(const nlohmann::json& rows, const char* key) {
  double sum = 0;
  for (const auto& row : rows) sum += row[key].get<double>();
  return sum;
}

// One test, because measuring the roofline takes seconds.
TEST_F(Program, ProfileWritesItsFilesAndTakesSwitchesUnderTheSameRoofs) {
  const Outcome outcome = dtunet("profile ct --patch 8,16,24 --batch 2 --repeats 1 -o out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("down_1.0.conv1 +conv 1>8 at 8x16x24 +one_chan"));
  EXPECT_THAT(text_of("out/roofline.svg"), HasSubstr("<title>down_1.0.conv1: conv 1>8"));

  const auto profile = nlohmann::json::parse(text_of("out/profile.json"));
  EXPECT_EQ(profile["kernels"][0]["flops"], 2 * 27 * 8 * (2 * 8 * 16 * 24));
  const double ms = profile["sum"]["ms"];
  for (const char* table : {"kernels", "by_layer", "by_kind"})
    EXPECT_NEAR(sum_of(profile[table], "ms"), ms, 1e-9 * ms) << table;

  // Both tracks are whole, and nothing overlaps however Perfetto rounds to nanoseconds.
  const auto nanoseconds = [](double microseconds) {
    EXPECT_EQ(microseconds * 1000, std::round(microseconds * 1000));
    return microseconds * 1000;
  };
  const auto trace = nlohmann::json::parse(text_of("out/trace.json"));
  std::map<int, double> ends;
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    double& end = ends[event["tid"].get<int>()];
    EXPECT_EQ(nanoseconds(event["ts"]), end);
    end = nanoseconds(event["ts"]) + nanoseconds(event["dur"]);
  }
  const auto whole = testing::Pair(testing::_, testing::DoubleNear(1e6 * ms, 100));
  EXPECT_THAT(ends, testing::ElementsAre(whole, whole));

  const Outcome switched = dtunet(
      "profile --architecture cascade --width 4 --train --patch 8,8,16 --repeats 1 --json "
      "--no-fusion --no-graphs --no-own-convolutions --roofline out/profile.json");
  ASSERT_EQ(switched.status, 0) << switched.err;
  for (const char* name : {"fusion", "graphs", "own_convolutions"})
    EXPECT_EQ(switched.json()[name], false);
  EXPECT_THAT(switched.out, testing::AllOf(HasSubstr("concatenate"), HasSubstr("weight gradient")));
  for (const char* roof : {"/roofline/tflops_per_s", "/roofline/bandwidths/3/gb_per_s"}) {
    const nlohmann::json::json_pointer at(roof);
    EXPECT_DOUBLE_EQ(switched.json()[at].get<double>(), profile[at].get<double>());
  }
  expect_error(dtunet("profile --roofline out/profile.json --device cpu --threads 61"), 1,
               "differ");
  expect_error(dtunet("profile --roofline out/trace.json"), 1, "holds no roofline");
}

TEST_F(Program, ProfileRefusesWrongCalls) {
  expect_error(dtunet("profile --patch 8,8,12"), 2, "multiple of 8");
  expect_error(dtunet("profile --patch 8,8"), 2, "--patch");
  expect_error(dtunet("profile ct --width 8"), 2, "excludes");
  expect_error(dtunet("profile --architecture vit"), 1, "the choices are");
  expect_error(dtunet("profile absent.safetensors -o out"), 1, "absent.safetensors");
  EXPECT_TRUE(files_in("out").empty());
}

}  // namespace
}  // namespace dtunet::test
