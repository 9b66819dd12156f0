#include "kernels/volume/permute.hpp"
#include "tests/cli/program.hpp"
#include "tests/support/numbers.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet {
namespace {

class Thin : public test::Program {
 protected:
  void SetUp() override { save("lumen.nii", tube.lumen, tube.grid); }

  nlohmann::json thin(const std::string& options) const {
    return dtunet("thin lumen.nii -o line.nii --overwrite --json " + options).json();
  }
  Tensor line() const { return io::read_mask(folder / "line.nii").voxels; }
};

TEST_F(Thin, DifferentiableSkeletonsReachTheAxisUnlessCutShort) {
  for (const std::string method : {"soft", "euler", "boolean"}) {
    SCOPED_TRACE(method);
    const auto whole = thin("--method " + method);
    EXPECT_GT(whole["skeleton_seconds"], 0);
    EXPECT_GT(whole["voxels"], 25);
    EXPECT_LT(tube.mean_mm_from_axis(line()), 0.5);
    EXPECT_EQ(thin("--iterations 30 --method " + method)["voxels"], whole["voxels"]);
    EXPECT_NE(thin("--iterations 1 --method " + method)["voxels"], whole["voxels"]);
  }
}

TEST_F(Thin, DifferentiableSkeletonsDoNotDependOnTheOrderOfTheFile) {
  const kernels::AxisMap map{{1, 2, 0}, {true, false, true}};
  save("turned.nii", kernels::permute(tube.lumen, map), vessel::permuted(tube.grid, map));
  for (const std::string method : {"soft", "euler", "boolean"}) {
    thin("--method " + method);
    const Tensor want = kernels::permute(line(), map);
    ASSERT_EQ(dtunet("thin turned.nii -o line.nii --overwrite --method " + method).status, 0);
    EXPECT_EQ(test::dice(line(), want), 1) << method;
  }
}

TEST_F(Thin, AnEmptyMaskHasAnEmptySkeleton) {
  save("lumen.nii", Tensor::zeros(tube.lumen.shape(), DType::u8), tube.grid);
  for (const std::string method : {"soft", "euler", "boolean"})
    EXPECT_EQ(thin("--method " + method)["voxels"], 0) << method;
}

TEST_F(Thin, OptionsThatDoNotApplyAreAWrongCall) {
  expect_error(dtunet("thin lumen.nii -o line.nii --iterations 3"), 2, "--method soft");
  expect_error(dtunet("thin lumen.nii -o line.nii --method euler --iterations -4"), 2, "-4");
  expect_error(dtunet("extract lumen.nii -o out --method boolean"), 2, "boolean");
}

}  // namespace
}  // namespace dtunet
