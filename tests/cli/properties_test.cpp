// What must hold for any input, on seeded random ones.
#include <random>

#include "io/centerlines/centerlines.hpp"
#include "io/safetensors.hpp"
#include "io/volume/stored_voxels.hpp"
#include "tests/cli/program.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/numbers.hpp"

namespace dtunet {
namespace {

class Properties : public test::Program {
 protected:
  double between(double least, double most) { return least + (most - least) * random() / 0x1p32; }

  /// Oblique, sheared and perhaps mirrored, with sizes from 1.
  io::Grid random_grid() {
    io::Grid grid;
    for (int axis = 0; axis < 3; ++axis) {
      grid.size[axis] = 1 + random() % 17;
      auto& row = grid.to_world.rows[axis];
      row = {between(-0.1, 0.1), between(-0.1, 0.1), between(-0.1, 0.1), between(-300, 300)};
      row[axis] = (random() % 2 == 0 ? 1 : -1) * between(0.3, 3);
    }
    auto& rows = grid.to_world.rows;
    std::rotate(rows.begin(), rows.begin() + random() % 3, rows.end());
    return grid;
  }

  /// Runs of equal bytes, which as floats include NaN and subnormals.
  Tensor random_tensor(const Shape& shape, DType dtype) {
    Tensor tensor = Tensor::empty(shape, dtype);
    const unsigned usual_run = 1U << random() % 10;
    std::byte value{};
    for (std::byte& byte : io::bytes_in(tensor))
      byte = value = random() % usual_run == 0 ? std::byte(random()) : value;
    return tensor;
  }

  /// Lines of three points or more that fork, meet and close loops.
  std::vector<io::Polyline> random_lines() {
    std::vector<io::Point> junctions(1 + random() % 6);
    const auto place = [&] {
      return io::Point{between(-99, 99), between(-99, 99), between(0, 99)};
    };
    std::ranges::generate(junctions, place);
    std::vector<io::Polyline> lines(1 + random() % 8);
    for (auto& [points, radii] : lines) {
      points.resize(3 + random() % 3);  // too few for a step to count as a jump
      std::ranges::generate(points, place);
      points.front() = junctions[random() % junctions.size()];
      points.back() = junctions[random() % junctions.size()];
      for (const io::Point& point : points) radii.push_back(1e-7 * (1 + point[2]));
    }
    return lines;
  }

  static bool same_bytes(const Tensor& a, const Tensor& b) {
    return a.shape() == b.shape() && std::ranges::equal(io::bytes_in(a), io::bytes_in(b));
  }

  std::mt19937 random{1};
};

TEST_F(Properties, VolumesComeBackFromEveryFormat) {
  for (int trial = 0; trial < 12; ++trial) {
    const io::Grid grid = random_grid();
    const Tensor voxels = random_tensor(grid.shape(), trial % 2 == 0 ? DType::f32 : DType::u8);
    Tensor as_floats = voxels;
    if (voxels.dtype() == DType::u8) {
      const std::span<uint8_t> values = voxels.span<uint8_t>();
      as_floats = Tensor::from(std::vector<float>(values.begin(), values.end()), grid.shape());
    }
    for (const char* name : {"a.nii", "a.nii.gz", "a.nrrd", "a.nhdr", "a.mha", "a.mhd"}) {
      io::OutputFiles outputs;
      io::add_volume(outputs, folder / name, voxels, io::make_volume(voxels, grid));
      outputs.commit();
      const io::Volume back = io::read_volume(folder / name);
      EXPECT_TRUE(same_bytes(back.voxels, as_floats)) << name << trial;
      EXPECT_TRUE(back.grid.matches(grid) && back.warnings.empty()) << name << trial;
    }
  }
}

TEST_F(Properties, CenterlinesComeBackFromEveryFormat) {
  using Link = std::set<std::pair<io::Point, double>>;
  const auto links_of = [](const std::vector<io::Polyline>& lines) {
    std::set<Link> links;
    for (const auto& [points, radii] : lines) {
      for (size_t i = 1; i < points.size(); ++i)
        links.insert({{points[i - 1], radii.at(i - 1)}, {points[i], radii.at(i)}});
    }
    return links;
  };
  for (int trial = 0; trial < 50; ++trial) {
    const std::vector<io::Polyline> lines = random_lines();
    for (const char* name : {"a.swc", "a.vtp", "a.mrk.json", "a.csv"}) {
      std::ofstream(folder / name) << io::text_of(io::encode_centerlines(name, lines));
      EXPECT_TRUE(links_of(io::read_centerlines(folder / name).lines) == links_of(lines))
          << name << trial;
    }
  }
}

TEST_F(Properties, TensorsComeBackFromSafetensors) {
  using enum DType;
  for (int trial = 0; trial < 20; ++trial) {
    io::TensorFile file{{}, {{"note", std::string(trial, '"')}}};
    for (const DType dtype : {u8, i32, i64, f16, bf16, f32, f64}) {
      Shape shape(random() % 4);
      for (int64_t& size : shape) size = random() % 5;
      file.tensors[std::to_string(random())] = random_tensor(shape, dtype);
    }
    const io::TensorFile back = io::parse_safetensors(io::encode_safetensors(file), "a");
    EXPECT_TRUE(back.metadata == file.metadata && back.tensors.size() == file.tensors.size());
    for (const auto& [name, tensor] : file.tensors) {
      const Tensor& read = back.tensors.at(name);
      EXPECT_TRUE(read.dtype() == tensor.dtype() && same_bytes(read, tensor)) << trial;
    }
  }
}

TEST_F(Properties, NoResultDependsOnTheNumberOfThreads) {
  const test::Tube longer({72, 36, 32}, {0.5, 0.5, 0.5});  // for two windows
  for (float& value : longer.image.span<float>()) value += between(-30, 30);
  for (uint8_t& value : longer.lumen.span<uint8_t>()) value |= random() % 12 == 0;
  save("noisy.nii", longer.image, longer.grid);
  save("speckled.nii", longer.lumen, longer.grid);
  for (const int threads : {1, 3}) {
    for (const char* command :
         {"extract noisy.nii --model ct -o {0}", "graph speckled.nii -o {0}",
          "thin speckled.nii -o {0}/thin.nii",
          "evaluate speckled.nii 1/noisy_lumen.nii.gz --by-radius --csv {0}/scores.csv"}) {
      const test::Outcome outcome = dtunet(
          fmt::format(fmt::runtime(command + std::string(" --device cpu --threads {0}")), threads));
      ASSERT_EQ(outcome.status, 0) << outcome.err;
    }
  }
  ASSERT_EQ(files_in("1"), files_in("3"));
  for (const std::string& name : files_in("1")) {
    const bool holds_timings = name.ends_with("summary.json") || name.ends_with(".html");
    EXPECT_TRUE(holds_timings || text_of("1/" + name) == text_of("3/" + name)) << name;
  }
}

TEST_F(Properties, ResultsKeepBothFormsOfAScanInAnotherAxisOrder) {
  test::NiftiFile scan;
  scan.dim = {40, 36, 32};
  scan.set_voxels(16, tube.image.to_vector<float>());
  scan.pixdim = {-1, 0.5, 0.5, 0.5};
  scan.qform_code = 1;
  scan.quaternion_and_offset = {0.5, 0.5, 0.5, 1, 2, 3};
  scan.sform = {0, 0.01, -0.5, 10, 0.5, 0, 0, 20, 0, -0.5, 0, 30};
  test::write_file(folder / "turned.nii", scan.whole());
  EXPECT_THAT(dtunet("extract turned.nii --model ct -o out").err,
              testing::HasSubstr("using the sform"));
  for (const char* name : {"out/turned_lumen.nii.gz", "out/turned_centerline.nii.gz"}) {
    const std::string result = test::zlib_gunzip(text_of(name));
    // From qform_code to the end of srow_z, and pixdim.
    EXPECT_EQ(result.substr(252, 76), scan.header().substr(252, 76));
    EXPECT_EQ(result.substr(76, 16), scan.header().substr(76, 16));
  }
  EXPECT_GT(test::dice(io::read_mask(folder / "out/turned_lumen.nii.gz").voxels, tube.lumen), 0.8);
}

TEST_F(Properties, ASingleVoxelHasAOneNodeGraphAndMatchesItselfOnARoundedGrid) {
  const Tensor dot = Tensor::zeros({5, 5, 5}, DType::u8);
  dot.span<uint8_t>()[62] = 1;
  save("dot.nii", dot, {{5, 5, 5}, io::Affine::scaling({1, 1, 2.5})});
  save("rounded.nii", dot, {{5, 5, 5}, io::Affine::scaling({1, 1, 2.499999})});
  save("other.nii", dot, {{5, 5, 5}, io::Affine::scaling({1, 1, 2.49})});
  EXPECT_EQ(dtunet("evaluate dot.nii rounded.nii").status, 0);
  EXPECT_EQ(dtunet("evaluate dot.nii other.nii").status, 1);
  ASSERT_EQ(dtunet("graph dot.nii -o out").status, 0);
  EXPECT_EQ(nlohmann::json::parse(text_of("out/dot_graph.json"))["nodes"].size(), 1);
  EXPECT_NO_THROW(io::read_centerlines(folder / "out/dot_graph.vtp"));
}

}  // namespace
}  // namespace dtunet
