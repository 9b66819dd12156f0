// Synthetic files that could be read in more than one way, and the options that settle them.

#include <cmath>

#include "kernels/volume/crop.hpp"
#include "tests/cli/program.hpp"
#include "tests/io/test_files.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class UnclearInputs : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    save("lumen.nii", tube.lumen, tube.grid);
  }

  json result(const std::string& arguments) const {
    const Outcome outcome = dtunet(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.json();
  }

  /// The lumen with these values outside and inside.
  void save_as(const std::string& name, float outside, float inside) const {
    const Tensor values = Tensor::empty(tube.grid.shape(), DType::f32);
    std::ranges::transform(tube.lumen.span<uint8_t>(), values.data<float>(),
                           [=](uint8_t voxel) { return voxel != 0 ? inside : outside; });
    save(name, values, tube.grid);
  }

  /// A box of the lumen, on its lattice.
  void save_crop(const std::string& name, const kernels::Box& box) const {
    io::Grid grid{{box.extent.w, box.extent.h, box.extent.d}, tube.grid.to_world};
    const io::Point origin = tube.grid.to_world({1.0 * box.x, 1.0 * box.y, 1.0 * box.z});
    for (int axis = 0; axis < 3; ++axis) grid.to_world.rows[axis][3] = origin[axis];
    const kernels::AxisMap map{{1, 2, 0}, {true, false, false}};
    save(name, kernels::permute(kernels::crop(tube.lumen, box), map), vessel::permuted(grid, map));
  }
};

TEST_F(UnclearInputs, AVoxelSizeInDoubtNeedsTheSpacing) {
  const double length = result("graph lumen.nii -o clean").at("length_mm");
  NiftiFile file;
  file.dim = {40, 36, 32};
  file.pixdim = {1, 0.5, 0.5, 0.5};
  file.set_voxels(2, tube.lumen.to_vector<uint8_t>());
  file.sform = {1, 0, 0, 3, 0, 1, 0, 0, 0, 0, 1, 0};
  write_file(folder / "unit.nii", file.whole());
  file.sform = {0.5, 0, 0, 3, 0, 0.5, 0, 0, 0, 0, 0.5, 0};
  file.units = 1;
  write_file(folder / "metres.nii", file.whole());

  expect_error(dtunet("graph unit.nii -o out"), 1, "1 x 1 x 1 mm by its sform and 0.5 x 0.5 x 0.5");
  expect_error(dtunet("graph metres.nii -o out"), 1, "500 x 500 x 500 mm");
  for (const std::string name : {"unit", "metres"}) {
    EXPECT_NEAR(result(fmt::format("graph {0}.nii -o {0} --spacing 0.5", name)).at("length_mm"),
                length, 1e-3);
    result(fmt::format("convert {0}.nii {0}_mended.nii --spacing 0.5,0.5,2", name));
    EXPECT_EQ(result("info " + name + "_mended.nii").at("voxel_to_ras_mm"),
              json::parse("[[0.5, 0, 0, 3], [0, 0.5, 0, 0], [0, 0, 2, 0]]"));
  }
  expect_error(dtunet("info lumen.nii --spacing 1,2"), 2, "one number or three");
  expect_error(dtunet("info lumen.nii --spacing 0"), 2, "--spacing");
}

TEST_F(UnclearInputs, AMaskIsNotAScanNorInverted) {
  save_as("inverted.nii", 1, 0);
  save_as("signed.nii", -1, 1);
  for (const char* call : {"graph {} -o out", "thin {} -o out.nii", "evaluate {} lumen.nii"}) {
    const auto with = [&](const char* name) {
      return dtunet(fmt::format(fmt::runtime(call), name));
    };
    expect_error(with("inverted.nii"), 1, "is inverted");
    expect_error(with("scan.nii.gz"), 1, "--mask-threshold");
  }
  EXPECT_EQ(result("evaluate signed.nii lumen.nii --mask-threshold 0").at("dice"), 1);
  result("convert signed.nii plain.nii --mask-threshold 0");
  EXPECT_EQ(result("evaluate plain.nii lumen.nii").at("dice"), 1);
  EXPECT_GT(result("evaluate scan.nii.gz lumen.nii --mask-threshold 195").at("dice"), 0.98);
}

TEST_F(UnclearInputs, TerritoriesMayBeStoredWithRounding) {
  save_as("regions.nii", 1.00002, 2.99998);
  write_file(folder / "territories.tsv", "1\toutside\n3\tinside\n");
  const json scores = result("evaluate lumen.nii lumen.nii --territories regions.nii");
  EXPECT_EQ(scores["groups"]["inside"]["true_points"], scores["true_points"]);
}

TEST_F(UnclearInputs, ACropOnTheLatticeIsLinedUp) {
  save_crop("tight.seg.nrrd", kernels::bounding_box(tube.lumen));
  save_crop("tight.nii", kernels::bounding_box(tube.lumen));
  for (const char* pair : {"lumen.nii tight.seg.nrrd", "tight.seg.nrrd lumen.nii",
                           "lumen.nii tight.nii", "tight.nii lumen.nii"})
    EXPECT_EQ(result(std::string("evaluate ") + pair).at("dice"), 1) << pair;

  // The tube is symmetric about the volume's centre, so this holds half of it.
  const kernels::Box half{1, 1, 20, {30, 34, 20}};
  save_crop("half.seg.nrrd", half);
  save_crop("half.nii", half);
  for (const char* pair :
       {"lumen.nii half.seg.nrrd", "half.seg.nrrd lumen.nii", "half.nii lumen.nii"})
    EXPECT_DOUBLE_EQ(result(std::string("evaluate ") + pair).at("dice"), 2.0 / 3) << pair;
  expect_error(dtunet("evaluate lumen.nii half.nii"), 1, "--region");
  EXPECT_EQ(result("evaluate lumen.nii half.nii --region half.nii").at("dice"), 1);

  save_crop("shifted.nii", {0, 0, 2, {32, 36, 40}});
  expect_error(dtunet("evaluate shifted.nii lumen.nii"), 1, "its grid");
}

TEST_F(UnclearInputs, ThinNamesACavityAndFillsItIfTold) {
  const json solid = result("thin lumen.nii -o line.nii").at("voxels");
  tube.lumen.span<uint8_t>()[(16 * 36 + 18) * 40 + 20] = 0;
  save("hollow.nii", tube.lumen, tube.grid);
  EXPECT_THAT(dtunet("thin hollow.nii -o shell.nii").err,
              AllOf(HasSubstr("1 cavity"), HasSubstr("--fill-cavities")));
  EXPECT_EQ(result("thin hollow.nii -o filled.nii --fill-cavities").at("voxels"), solid);
}

TEST_F(UnclearInputs, LinesInAnotherUnitNeedItsName) {
  write_file(folder / "metres.csv", "r,a,s,radius\n0,0,0,0.001\n0.012,0.016,0,0.001\n");
  write_file(folder / "mm.csv", "r,a,s,radius\n0,0,0,1\n12,16,0,1\n");
  write_file(folder / "microns.csv", "r,a,s\n0,0,0\n12000,16000,0\n");
  for (const char* name : {"metres.csv", "microns.csv"})
    expect_error(dtunet(std::string("info ") + name), 1, "--units");
  EXPECT_NEAR(result("info microns.csv --units um").at("length_mm"), 20, 1e-9);
  EXPECT_NEAR(result("info metres.csv --units m").at("radius_range_mm")[0], 1, 1e-9);
  EXPECT_NEAR(result("evaluate mm.csv metres.csv --units m").at("ascd_mm"), 0, 1e-9);
}

TEST_F(UnclearInputs, AJumpInACurveIsCutOrKeptAsTold) {
  std::string text = "segment,r,a,s\n";
  for (int i = 0; i < 20; ++i) text += fmt::format("1,{},{},0\n", i % 10, 12 * (i / 10));
  write_file(folder / "a.csv", text);
  expect_error(dtunet("info a.csv"), 1, "from (9, 0, 0) to (0, 12, 0)");
  EXPECT_EQ(result("info a.csv --jumps cut").at("length_mm"), 18);
  EXPECT_NEAR(result("info a.csv --jumps keep").at("length_mm"), 18 + 15, 1e-9);
}

TEST_F(UnclearInputs, LinesThatFitOnlyMirroredNeedTheirSystem) {
  io::Grid centred = tube.grid;
  centred.to_world.rows[0][3] = -9.75;
  centred.to_world.rows[1][3] = -12;
  save("centred.nii", tube.lumen, centred);
  write_file(folder / "ras.swc", "1 0 -4.8 -4.37 6.91 1 -1\n2 0 4.8 -2.13 8.59 1 1\n");
  write_file(folder / "lps.swc", "1 0 4.8 4.37 6.91 1 -1\n2 0 -4.8 2.13 8.59 1 1\n");
  const json clean = result("evaluate centred.nii ras.swc");
  EXPECT_EQ(clean.at("recall_1.0"), 1);
  const Outcome refused = dtunet("evaluate centred.nii lps.swc");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("with RAS and LPS exchanged"));
  EXPECT_EQ(result("evaluate centred.nii lps.swc --coordinates lps")["ascd_mm"], clean["ascd_mm"]);
}

TEST_F(UnclearInputs, ALegacyVtkFileIsNamed) {
  write_file(folder / "a.vtk", "# vtk DataFile Version 4.2\n");
  for (const char* call :
       {"info a.vtk", "graph a.vtk -o out", "evaluate lumen.nii a.vtk",
        "convert a.vtk a.nii --like lumen.nii", "lumen scan.nii.gz a.vtk -o a.nii"})
    expect_error(dtunet(call), 1, "a.vtk: is a legacy VTK file, which is not read; save");
}

TEST_F(UnclearInputs, ABrainMaskIsMadeOnlyOfWhatIsKnownToBeCt) {
  expect_error(dtunet("mask scan.nii.gz -o mask.nii"), 1, "--modality ct");
  EXPECT_EQ(dtunet("mask scan.nii.gz -o mask.nii --modality ct").status, 0);
  std::ranges::fill(tube.image.slice(0, 4).span<float>(), -1000);
  save("air.nii", tube.image, tube.grid);
  EXPECT_EQ(dtunet("mask air.nii -o of_air.nii").status, 0);
}

}  // namespace
}  // namespace dtunet::test
