// A search over all places finds round things of a head's size. From the best few, in every
// orientation at once, Gauss-Newton steps raise the correlation, and the winner is refined.

#include "vessel/atlas/affine_fit.hpp"

#include <numbers>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>

#include "kernels/vessel/registration/intensity.hpp"
#include "kernels/vessel/registration/matching.hpp"
#include "kernels/volume/permute.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;
using Matrix3 = Eigen::Matrix3d;
using Matrix34 = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;
using Sums = Eigen::Matrix<double, kFitColumns, kFitColumns>;

/// Most templates are somewhat larger than most heads.
constexpr double kUsualScale = 0.92;

struct Pose {
  /// From millimetres about the atlas's centre to the scan's.
  Matrix34 map;
  /// Of the scan's tones, first, with the template's.
  Correlation match{};

  io::Affine affine() const {
    io::Affine result;
    Eigen::Map<Matrix34>(result.rows[0].data()) = map;
    return result;
  }
};

/// The template's voxels within `margin_mm` of the brain, every `stride`-th along each axis.
Tensor probes_of(const Atlas& atlas, const IntensityVolume& head, double margin_mm, int64_t stride,
                 Device device) {
  const Tensor region = atlas.around_brain(margin_mm);
  const io::Point centre = atlas.centre();
  const Extent extent = extent_of(head.grid);
  std::vector<float> probes;
  // Starting in step with the middle keeps the probes as symmetric as the head.
  const auto first = [=](int64_t size) { return size / 2 % stride; };
  for (int64_t z = first(extent.d); z < extent.d; z += stride) {
    for (int64_t y = first(extent.h); y < extent.h; y += stride) {
      for (int64_t x = first(extent.w); x < extent.w; x += stride) {
        const float tone = head.intensities.data<float>()[extent.offset(z, y, x)];
        if (region.data<uint8_t>()[extent.offset(z, y, x)] == 0 || std::isnan(tone)) continue;
        const io::Point at = head.grid.to_world({double(x), double(y), double(z)});
        for (int axis = 0; axis < 3; ++axis) probes.push_back(float(at[axis] - centre[axis]));
        probes.push_back(tone);
      }
    }
  }
  return Tensor::from(probes, {std::ssize(probes) / 4, 4}, device);
}

/// The few places, well apart, at which the upright template matches best.
std::vector<Eigen::Vector3d> likely_centres(const IntensityVolume& scan, const Tensor& probes) {
  constexpr size_t kMostCentres = 3;
  constexpr double kApartMm = 40;
  io::Affine to_voxels =
      scan.grid.to_world.inverse() * io::Affine::scaling({kUsualScale, kUsualScale, kUsualScale});
  for (auto& row : to_voxels.rows) row[3] = 0;
  const std::vector<float> merits =
      merit_of_shifts(scan.intensities, probes, voxel_map(to_voxels), tone_of(-10), tone_of(90))
          .to_vector<float>();
  std::vector<std::pair<float, int64_t>> ranked;
  for (int64_t i = 0; i < std::ssize(merits); ++i) {
    if (merits[i] > 0) ranked.emplace_back(merits[i], i);
  }
  std::ranges::sort(ranked, std::greater());

  std::vector<Eigen::Vector3d> centres;
  const auto [width, height, depth] = scan.grid.size;
  for (const auto& [merit, i] : ranked) {
    const std::array<int64_t, 3> voxel{i % width, i / width % height, i / width / height};
    const Eigen::Vector3d place(
        scan.grid.to_world({double(voxel[0]), double(voxel[1]), double(voxel[2])}).data());
    const auto near = [&](const Eigen::Vector3d& other) {
      return (other - place).norm() < kApartMm;
    };
    if (std::ranges::none_of(centres, near)) centres.push_back(place);
    if (centres.size() == kMostCentres) break;
  }
  return centres;
}

/// The usual tilts, and the 24 rotations of a cube. Those are tried so that a head whose header is
/// wrong shows as turned over, and does not settle for a poor upright fit.
std::vector<Matrix3> starting_turns() {
  std::vector<Matrix3> turns;
  for (const AxisMap& map : AxisMap::all()) {
    Matrix3 turn = Matrix3::Zero();
    for (int axis = 0; axis < 3; ++axis) turn(axis, map.source[axis]) = map.flipped[axis] ? -1 : 1;
    if (turn.determinant() > 0) turns.push_back(turn);
  }
  for (int axis = 0; axis < 3; ++axis) {
    for (const double radians : {-0.6, 0.6})
      turns.push_back(Eigen::AngleAxisd(radians, Eigen::Vector3d::Unit(axis)).toRotationMatrix());
  }
  return turns;
}

/// One Gauss-Newton step, as a map to apply before the pose. The unknowns are its twelve entries,
/// a gain and an offset. `stiffness` prices strain, which holds what a partial scan leaves open.
Matrix34 step_from(const Pose& pose, const Sums& sums, double stiffness) {
  constexpr int kUnknowns = kExpected;
  using Unknowns = Eigen::Matrix<double, kUnknowns, 1>;
  const Correlation& match = pose.match;
  Unknowns units = Unknowns::Ones();
  units.head<kMotions>().setConstant(match.covariance() / match.first_variance());
  const double spread = match.count * match.second_variance();
  Eigen::Matrix<double, kUnknowns, kUnknowns> system =
      sums.topLeftCorner<kUnknowns, kUnknowns>().cwiseProduct(units * units.transpose()) / spread;
  Unknowns wanted = sums.col(kExpected).head<kUnknowns>().cwiseProduct(units) / spread;

  const Matrix3 linear = pose.map.leftCols<3>() / kUsualScale;
  const Matrix3 strain = (linear.transpose() * linear - Matrix3::Identity()) / 2;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      system(4 * i + j, 4 * i + j) += stiffness / 2;
      system(4 * i + j, 4 * j + i) += stiffness / 2;
      wanted(4 * i + j) -= stiffness * strain(i, j);
    }
  }
  system.diagonal() *= 1.001;
  const Unknowns solution = system.ldlt().solve(wanted);
  const Matrix34 step = Eigen::Map<const Matrix34>(solution.data());
  // A short step cannot pass through a flat map into a mirrored one.
  return step / std::max({1.0, step.leftCols<3>().norm() / 0.3, step.col(3).norm() / 15});
}

/// Moves all poses `steps` times, with one visit to the device for each, and returns the best.
Pose best_after(int steps, std::vector<Pose> poses, const IntensityVolume& scan,
                const Tensor& probes, double stiffness) {
  const io::Affine to_voxels = scan.grid.to_world.inverse();
  for (int done = 0; done <= steps; ++done) {
    std::vector<VoxelMap> maps;
    maps.reserve(poses.size());
    for (const Pose& pose : poses) maps.push_back(voxel_map(to_voxels * pose.affine()));
    const std::vector<double> all = [&] {
      const std::vector<float> sums =
          normal_equations(scan.intensities, probes, maps).to_vector<float>();
      return std::vector<double>(sums.begin(), sums.end());
    }();
    for (size_t i = 0; i < poses.size(); ++i) {
      Pose& pose = poses[i];
      const Sums sums(all.data() + i * Sums::SizeAtCompileTime);
      pose.match = {sums(kOne, kOne),     sums(kOne, kFound),      sums(kOne, kExpected),
                    sums(kFound, kFound), sums(kFound, kExpected), sums(kExpected, kExpected)};
      if (done == steps || pose.match.value() < 0.05) continue;
      const Matrix34 step = step_from(pose, sums, stiffness);
      if (step.allFinite()) pose.map += (pose.map.leftCols<3>() * step).eval();
    }
  }
  const auto count = static_cast<double>(probes.size(0));
  return std::ranges::max(poses, {}, [=](const Pose& pose) { return pose.match.merit(count); });
}

std::optional<Pose> rough_pose(const Atlas& atlas, const IntensityVolume& scan) {
  constexpr double kSigmaMm = 5;
  const IntensityVolume blurred = scan.coarser(6).smoothed(kSigmaMm);
  const Tensor probes =
      probes_of(atlas, atlas.head().smoothed(kSigmaMm), 20, 3, scan.intensities.device());
  std::vector<Pose> poses;
  for (const Eigen::Vector3d& centre : likely_centres(blurred, probes)) {
    for (const Matrix3& turn : starting_turns())
      poses.emplace_back().map << kUsualScale * turn, centre;
  }
  if (poses.empty()) return std::nullopt;
  return best_after(14, poses, blurred, probes, 2);
}

}  // namespace

std::optional<AffineFit> fit_affine(const Atlas& atlas, const IntensityVolume& scan) {
  const std::optional<Pose> rough = rough_pose(atlas, scan);
  if (!rough) return std::nullopt;

  AffineFit fit;
  Pose pose = *rough;
  double best = -2;
  // An average of many heads is blurred already; a template made of one is not.
  for (const double sigma_mm : {0.0, 2.5, 3.5}) {
    const IntensityVolume head = atlas.head().smoothed(sigma_mm);
    const Tensor probes = probes_of(atlas, head, kSkullMm, 1, scan.intensities.device());
    const Pose refined = best_after(sigma_mm == 0 ? 20 : 4, {pose}, scan, probes, 0.2);
    if (refined.match.value() <= best) break;
    pose = refined;
    best = pose.match.value();
    fit.head = head;
  }

  const io::Point centre = atlas.centre();
  fit.to_scan = pose.affine() * translation({-centre[0], -centre[1], -centre[2]});
  fit.gain = std::sqrt(pose.match.first_variance() / pose.match.second_variance());
  const Matrix3 linear = pose.map.leftCols<3>();
  Eigen::SelfAdjointEigenSolver<Matrix3> stretch;
  stretch.computeDirect(linear.transpose() * linear);
  fit.least_scale = std::sqrt(stretch.eigenvalues()[0]);
  fit.most_scale = std::sqrt(stretch.eigenvalues()[2]);
  const double cosine = ((linear * stretch.operatorInverseSqrt()).trace() - 1) / 2;
  fit.degrees = std::acos(std::clamp(cosine, -1.0, 1.0)) * 180 / std::numbers::pi;
  return fit;
}

}  // namespace dtunet::vessel
