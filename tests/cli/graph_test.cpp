// The graph's files, from `graph` and `extract`.

#include <sstream>

#include "io/centerlines/centerlines.hpp"
#include "tests/cli/program.hpp"
#include "vessel/graph/write.hpp"

namespace dtunet {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

class GraphProgram : public test::Program {
 protected:
  /// A rod of 2 mm radius along the first axis, which points left, from border to border.
  void save_rod(const std::string& name) const {
    io::Grid grid{{60, 21, 15}, io::Affine::scaling({-0.5, 0.5, 0.8})};
    for (int axis = 0; axis < 3; ++axis) grid.to_world.rows[axis][3] = 100.0 * (axis + 1);
    const Tensor mask = Tensor::zeros(grid.shape(), DType::u8);
    for (int64_t at = 0; at < mask.count(); ++at) {
      const auto j = static_cast<int>(at / 60 % 21);
      const auto k = static_cast<int>(at / 60 / 21);
      mask.data<uint8_t>()[at] = std::hypot(0.5 * (j - 10), 0.8 * (k - 7)) < 2 ? 255 : 0;
    }
    save(name, mask, grid);
  }

  std::vector<std::map<std::string, std::string>> rows_of(const std::string& name) const {
    std::vector<std::map<std::string, std::string>> rows;
    std::istringstream lines(text_of(name));
    std::string heading;
    std::getline(lines, heading);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream keys(heading);
      std::istringstream values(line);
      rows.emplace_back();
      for (std::string key; std::getline(keys, key, ',');)
        std::getline(values, rows.back()[key], ',');
    }
    return rows;
  }
};

TEST_F(GraphProgram, EveryFilePutsTheRodWhereItIs) {
  save_rod("rod.nii.gz");
  const test::Outcome outcome =
      dtunet("graph rod.nii.gz -o out --formats graphml,swc,markups --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(files_in("out"), ElementsAre("rod_branches.csv", "rod_graph.graphml",
                                           "rod_graph.json", "rod_graph.mrk.json", "rod_graph.swc",
                                           "rod_graph.vtp", "rod_report.html"));
  const auto rows = rows_of("out/rod_branches.csv");
  ASSERT_EQ(rows.size(), 1);
  EXPECT_NEAR(std::stod(rows[0].at("length_mm")), 30, 0.6);
  EXPECT_NEAR(std::stod(rows[0].at("radius_mm")), 2, 0.125);
  EXPECT_EQ(rows[0].at("cut_by_border"), "1");
  EXPECT_EQ(rows[0].at("from_angle_degrees"), "");

  const auto json = nlohmann::json::parse(text_of("out/rod_graph.json"));
  EXPECT_EQ(json["totals"], outcome.json());
  EXPECT_EQ(json["branches"][0]["length_mm"], std::stod(rows[0].at("length_mm")));
  EXPECT_EQ(json["branches"][0]["points"][0],
            json["nodes"][json["branches"][0]["from_node"].get<int>()]["position"]);
  for (const std::string ending : {"vtp", "swc", "mrk.json"}) {
    const io::Centerlines read = io::read_centerlines(folder / ("out/rod_graph." + ending));
    ASSERT_EQ(read.lines.size(), 1) << ending;
    for (const io::Point& point : read.lines[0].points)
      EXPECT_THAT(point, ElementsAre(DoubleNear(85.25, 15.1), DoubleNear(205, 0.1),
                                     DoubleNear(305.6, 0.1)));
  }
  EXPECT_THAT(text_of("out/rod_graph.graphml"),
              HasSubstr("edge_length_mm\">" + rows[0].at("length_mm")));
}

TEST_F(GraphProgram, ExtractGivesTheGraphOfItsLumen) {
  ASSERT_EQ(dtunet("extract scan.nii.gz -o out --model ct").status, 0);
  const test::Outcome again =
      dtunet("graph out/scan_lumen.nii.gz --scan scan.nii.gz -o again --json");
  EXPECT_EQ(nlohmann::json::parse(text_of("out/scan_summary.json"))["graph"], again.json());
  EXPECT_EQ(again.json()["branches"], 1);
  EXPECT_NEAR(again.json()["mean_radius_mm"], 1.5, 0.25);
}

TEST_F(GraphProgram, AnEmptyMaskGivesValidFilesAndAWrongCallNone) {
  save("empty.nii", Tensor::zeros(tube.grid.shape(), DType::u8), tube.grid);
  EXPECT_THAT(dtunet("graph empty.nii -o out --formats swc,graphml,markups").err,
              HasSubstr("is empty"));
  EXPECT_EQ(nlohmann::json::parse(text_of("out/empty_graph.json"))["branches"],
            nlohmann::json::array());
  EXPECT_TRUE(rows_of("out/empty_branches.csv").empty());

  save_rod("rod.nii");
  expect_error(dtunet("graph rod.nii -o none --scan scan.nii.gz"), 1, "scan.nii.gz: its grid");
  expect_error(dtunet("graph rod.nii -o none --atlas atlas"), 2, "--scan");
  expect_error(dtunet("graph rod.nii -o none --formats stl"), 2, "stl");
  EXPECT_TRUE(files_in("none").empty());
}

vessel::Graph in_territories(const std::vector<std::pair<std::string, double>>& lengths) {
  vessel::Graph graph{.nodes = {{.degree = 2 * static_cast<int>(lengths.size())}}, .branches = {}};
  for (const auto& [territory, mm] : lengths)
    graph.branches.push_back({{}, {}, {{{0, 0, 0}, {1, 0, 0}, {0, 0, 0}}, {1, 1, 1}}, mm, 1});
  for (size_t i = 0; i < lengths.size(); ++i) graph.branches[i].territory = lengths[i].first;
  return graph;
}

TEST(GraphTotals, CompareTheSides) {
  const auto json = nlohmann::json::parse(totals_json(totals_of(in_territories(
      {{"MCA left", 10}, {"MCA right", 40}, {"MCA left", 20}, {"ACA left", 5}, {"", 7}}))));
  EXPECT_EQ(json["length_mm"], 82);
  EXPECT_EQ(json["loops"], 5);
  EXPECT_EQ(json["length_mm_by_territory"]["MCA left"], 30);
  EXPECT_EQ(json["sides"]["MCA"]["left_to_right"], 0.75);
  EXPECT_EQ(json["sides"]["hemisphere"]["left_to_right"], 0.875);
  EXPECT_TRUE(json["sides"]["ACA"]["left_to_right"].is_null());
}

TEST(GraphFiles, ATerritorysNameStaysText) {
  const std::string name = "=1+1,\"<b>\"";
  const vessel::Graph graph = in_territories({{name, 1}});
  EXPECT_THAT(branches_csv(graph), HasSubstr(R"(,"'=1+1,""<b>""",)"));
  EXPECT_THAT(graph_ml(graph), HasSubstr("&lt;b&gt;"));
  EXPECT_EQ(nlohmann::json::parse(graph_json(graph))["branches"][0]["territory"], name);
}

}  // namespace
}  // namespace dtunet
