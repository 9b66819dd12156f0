// The API gives what the commands give.

#include <cmath>

#include "tests/api/tiny.hpp"
#include "tests/cli/program.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::test {
namespace {

using nlohmann::json;

class ApiAndCommands : public Program {
 protected:
  json run(const std::string& arguments) const {
    const Outcome outcome = dtunet(arguments + " --json --device cpu");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.json();
  }

  std::vector<uint8_t> mask_in(const std::string& name) const {
    return io::read_mask(folder / name).voxels.to_vector<uint8_t>();
  }

  /// A synthetic label of odd values, with a hole and with NaN in its background, stored mirrored.
  io::Volume save_odd_label() const {
    const Tensor label = Tensor::zeros(tube.grid.shape(), DType::f32);
    for (int64_t i = 0; i < label.count(); ++i) {
      const float outside = i % 5 == 0 ? NAN : 0;
      label.span<float>()[i] = tube.lumen.span<uint8_t>()[i] != 0 && i % 97 != 0 ? -0.25F : outside;
    }
    const kernels::AxisMap map{{1, 2, 0}, {true, false, false}};
    save("label.nii", kernels::permute(label, map), vessel::permuted(tube.grid, map));
    return io::read_volume(folder / "label.nii");
  }

  void expect_graph_of_file(const api::Graph& graph, const std::string& name) const {
    const json file = json::parse(text_of(name));
    const auto expect_number = [](double got, const json& want) {
      if (want.is_null()) {
        EXPECT_TRUE(std::isnan(got));
      } else {
        EXPECT_NEAR(got, want.get<double>(), 1e-3);  // the file rounds
      }
    };
    const std::vector<dtunet_node> nodes = graph.nodes();
    const std::vector<dtunet_branch> branches = graph.branches();
    ASSERT_FALSE(branches.empty());
    ASSERT_EQ(nodes.size(), file["nodes"].size());
    ASSERT_EQ(branches.size(), file["branches"].size());
    expect_number(graph.totals().length_mm, file["totals"]["length_mm"]);
    EXPECT_EQ(graph.totals().ends, file["totals"]["ends"]);
    for (size_t i = 0; i < nodes.size(); ++i) {
      EXPECT_EQ(nodes[i].degree, file["nodes"][i]["degree"]);
      expect_number(nodes[i].position[1], file["nodes"][i]["position"][1]);
    }
    for (size_t i = 0; i < branches.size(); ++i) {
      const dtunet_branch& got = branches[i];
      const json& want = file["branches"][i];
      EXPECT_EQ(got.to_node, want["to_node"]);
      EXPECT_EQ(got.cut_by_border != 0, want["cut_by_border"]);
      expect_number(got.radius_mm, want["radius_mm"]);
      expect_number(got.tortuosity, want["tortuosity"]);
      expect_number(got.from_angle_degrees, want["from_angle_degrees"]);
      ASSERT_EQ(got.point_count, want["points"].size());
      for (int64_t n = 0; n < 3 * got.point_count; ++n) {
        expect_number(got.points[n], want["points"][n / 3][n % 3]);
        expect_number(got.radii_mm[n / 3], want["radii_mm"][n / 3]);
      }
    }
  }

  std::string logged;
  api::Context context{
      {.device = "cpu", .log = [this](dtunet_level, const char* message) { logged += message; }}};
};

TEST_F(ApiAndCommands, ExtractChoosesTheSameModelAndFindsTheSameInAPaddedScan) {
  std::ranges::fill(tube.image.slice(0, 1).span<float>(), -3024.0F);
  std::ranges::fill(tube.image.slice(1, 2).span<float>(), NAN);
  std::ranges::fill(tube.image.slice(2, 3).span<float>(), -1000.0F);
  save("padded.nii", tube.image, tube.grid);
  const json want = run("extract padded.nii -o out")["scans"][0];

  const io::Volume scan = io::read_volume(folder / "padded.nii");
  std::vector<uint8_t> lumen(scan.voxels.count());
  std::vector<uint8_t> line(lumen.size());
  const auto [summary, graph] = context.extract(view_of(scan.voxels, scan.grid),
                                                api::dense_volume(lumen.data(), scan.grid.size),
                                                api::dense_volume(line.data(), scan.grid.size));
  EXPECT_TRUE(lumen == mask_in("out/padded_lumen.nii.gz"));
  EXPECT_TRUE(line == mask_in("out/padded_centerline.nii.gz"));
  EXPECT_EQ(summary.modality, want["modality"].get<std::string>());
  EXPECT_EQ(summary.mask, want["mask"].get<std::string>());
  EXPECT_EQ(summary.lumen_voxels, want["lumen_voxels"]);
  EXPECT_THAT(logged, testing::HasSubstr(want["why_this_model"].get<std::string>()));
  if (!graph) FAIL();
  expect_graph_of_file(*graph, "out/padded_graph.json");
  // Extracting reuses its centerline for the graph, and this thins anew.
  expect_graph_of_file(
      context.graph(api::dense_volume(lumen.data(), scan.grid.size,
                                      std::to_array(view_of(scan.voxels, scan.grid).affine))),
      "out/padded_graph.json");
}

TEST_F(ApiAndCommands, ExtractTakesTheSameOptions) {
  const io::Bytes model = tiny_model_file();
  std::ofstream(folder / "tiny") << io::text_of(model);
  const io::Volume mask = save_odd_label();
  run("extract scan.nii.gz -o out --model tiny --model tiny --mask label.nii --overlap 0 --mirror "
      "--method lee --centerline network");
  const Found got = extract(context, tube,
                            {.models = {api::Model(folder / "tiny"), tiny_model()},
                             .mask = view_of(mask.voxels, mask.grid),
                             .method = "lee",
                             .centerline = "network",
                             .overlap = 0,
                             .mirror = true});
  EXPECT_GT(std::ranges::count(got.lumen, 1), 0);
  EXPECT_TRUE(got.lumen == mask_in("out/scan_lumen.nii.gz"));
  EXPECT_TRUE(got.centerline == mask_in("out/scan_centerline.nii.gz"));
}

TEST_F(ApiAndCommands, ThinAndGraph) {
  const io::Volume label = save_odd_label();
  const api::Volume mask = view_of(label.voxels, label.grid);
  std::vector<uint8_t> got(label.voxels.count());
  for (const std::string method : {"parallel", "lee", "soft", "euler", "boolean"}) {
    run(fmt::format("thin label.nii -o {0}.nii --method {0}", method));
    context.thin(mask, api::dense_volume(got.data(), label.grid.size), method);
    EXPECT_TRUE(got == mask_in(method + ".nii")) << method;
  }
  run("graph label.nii -o out");
  expect_graph_of_file(context.graph(mask), "out/label_graph.json");
}

TEST_F(ApiAndCommands, ProbabilitiesAreCutAtHalf) {
  const Tensor shares = Tensor::empty(tube.grid.shape(), DType::f32);
  for (int64_t i = 0; i < shares.count(); ++i)
    shares.span<float>()[i] = 0.6F * tube.lumen.span<uint8_t>()[i] + 0.01F * (i % 7);
  save("lumen.nii", tube.lumen, tube.grid);
  run("graph lumen.nii -o out");
  expect_graph_of_file(context.graph(view_of(shares, tube.grid)), "out/lumen_graph.json");
  EXPECT_EQ(context.evaluate(view_of(shares, tube.grid), view_of(tube.lumen, tube.grid))[0].value,
            1);
}

TEST_F(ApiAndCommands, Evaluate) {
  const io::Volume label = save_odd_label();
  save("truth.nii", tube.lumen, tube.grid);
  const json want = run("evaluate label.nii truth.nii --thresholds 0.3");
  const std::vector<api::Score> scores = context.evaluate(
      view_of(label.voxels, label.grid), view_of(tube.lumen, tube.grid), {.thresholds_mm = {0.3}});
  ASSERT_GT(scores.size(), 8);
  for (const api::Score& score : scores)
    EXPECT_NEAR(score.value, want.at(score.name).get<double>(), 1e-6) << score.name;
}

}  // namespace
}  // namespace dtunet::test
