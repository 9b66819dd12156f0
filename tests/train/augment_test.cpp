#include <csignal>

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "kernels/device/random.cuh"
#include "kernels/topology/thinning.hpp"
#include "kernels/vessel/augment/centerline_canvas.hpp"
#include "kernels/vessel/augment/distance_map.hpp"
#include "kernels/vessel/augment/resample_centerline.hpp"
#include "tests/io/test_files.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/support.hpp"
#include "train/sampling/case_store.hpp"

namespace dtunet::train {
namespace {

using kernels::Deformation;
using kernels::Extent;
using kernels::Position;
using test::Mask;
using test::Point;

constexpr Extent kVolume{32, 32, 32};

/// A ring, and apart from it a fork with three tips.
Mask ring_and_fork(double half_length) {
  constexpr double kRadius = 2.2;
  return Mask::where(kVolume, [=](Point p) {
    const double y = p[1] - 16.0;
    const double x = p[2] - 16.0;
    const double from_ring = std::hypot(std::hypot(y, x) - 9, p[0] - 8 - 0.3 * x);
    const double from_fork = std::hypot(std::abs(y) - std::max(0.8 * x, 0.0), p[0] - 23 - 0.2 * x);
    return from_ring < kRadius || (from_fork < kRadius && std::abs(x) < half_length);
  });
}

std::vector<Point> neighbours(const Mask& mask, Point p) {
  std::vector<Point> found;
  for (const Point step : test::steps(26)) {
    if (mask.has(test::operator+(p, step))) found.push_back(step);
  }
  return found;
}

/// Voxels other than tips whose neighbours would hold together without them.
int64_t needless_voxels(const Mask& line) {
  return std::ranges::count_if(line.points(), [&](Point p) {
    const Mask around = Mask::where({3, 3, 3}, [&](Point q) {
      return q != Point{1, 1, 1} && line.has({p[0] + q[0] - 1, p[1] + q[1] - 1, p[2] + q[2] - 1});
    });
    return around.count() > 1 && test::betti(around) == test::Betti{1, 0, 0};
  });
}

Mask mask_of(const Tensor& patch) { return Mask::of(patch.reshape(Extent::of(patch).shape())); }

struct Cut {
  std::vector<float> image;
  Mask lumen, centerline, region;

  bool operator==(const Cut&) const = default;
};

class Augment : public test::OnEachDevice {
 protected:
  /// The image is the lumen, with a little noise.
  static Tensor packed(const Mask& lumen, const Mask& centerline) {
    std::vector<float> image(lumen.voxels.size());
    for (size_t i = 0; i < image.size(); ++i) {
      image[i] = 0.98F * lumen.voxels[i] + 0.02F * kernels::random_unit(0, i);
    }
    return kernels::pack_labelled(Tensor::from(image, lumen.extent.shape()),
                                  lumen.on(Device::cpu()), centerline.on(Device::cpu()), {});
  }

  static Cut cut(CaseStore& store, int64_t number, const kernels::Box& box, float elastic,
                 uint64_t seed) {
    const kernels::Patch patch{{box, {(seed & 1) != 0, (seed & 2) != 0, (seed & 4) != 0}},
                               {store.extent(number), elastic, seed}};
    const Shape shape{1, box.extent.d, box.extent.h, box.extent.w, 1};
    const Tensor image = Tensor::empty(shape, DType::f32, device());
    const Tensor lumen = Tensor::empty(shape, DType::u8, device());
    const Tensor centerline = lumen.clone();
    const Tensor region = lumen.clone();
    const kernels::CenterlineCanvas canvas(1, box.extent, 2, device());
    const kernels::LabelledPart part = store.part(number, patch.source_box(canvas.margin()));
    kernels::cut_patch(part, patch, image, lumen, region);
    canvas.draw(0, part, patch);
    canvas.drop_corners();
    canvas.unframe(centerline, lumen, region);
    return {image.to_vector<float>(), mask_of(lumen), mask_of(centerline), mask_of(region)};
  }

  const Mask lumen = ring_and_fork(14);
  // Of a shorter fork, so that its tips too lie deep in the lumen.
  const Mask centerline = Mask::of(kernels::thin(ring_and_fork(11).on(Device::cpu())));
  test::TempFolder folder;
};

TEST_P(Augment, KeepsCenterlinesWholeThinAndInTheBrightLumen) {
  ASSERT_EQ(test::betti(centerline), (test::Betti{2, 1, 0}));
  CaseStore store(device(), 0, folder.path(), 1);
  store.add(packed(lumen, centerline));
  for (uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Cut got = cut(store, 0, {0, 0, 0, kVolume}, seed % 3 == 0 ? 4 : 2, seed);
    EXPECT_EQ(test::components(got.centerline, 26).size(), 2);
    EXPECT_EQ(test::components(got.lumen, 26).size(), 2);
    EXPECT_EQ(needless_voxels(got.centerline), 0);
    int tips = 0;
    for (const Point p : got.centerline.points()) {
      EXPECT_GT(got.image[got.lumen.index(p)], 0.6);
      tips += neighbours(got.centerline, p).size() == 1;
    }
    EXPECT_EQ(tips, 3);
    int wrong = 0;
    for (size_t i = 0; i < got.image.size(); ++i) {
      wrong += std::abs(got.image[i] - got.lumen.voxels[i]) > 0.521;
    }
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(got.region, Mask::solid(kVolume));
  }
}

TEST_P(Augment, KeepsALumenOfOneVoxelAroundItsCenterline) {
  CaseStore store(device(), 0, folder.path(), 1);
  store.add(packed(centerline, centerline));
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Cut got = cut(store, 0, {0, 0, 0, kVolume}, 2, seed);
    EXPECT_EQ(test::components(got.lumen, 26).size(), 2) << seed;
    for (const Point p : got.centerline.points()) EXPECT_TRUE(got.lumen.has(p)) << seed;
  }
}

TEST_P(Augment, LeavesAThinVolumeInItsSlices) {
  CaseStore store(device(), 0, folder.path(), 1);
  for (const int64_t slices : {1, 5}) {
    const Extent thin{slices, 32, 32};
    const int64_t number =
        store.add(packed(lumen.placed({-7, 0, 0}, thin), centerline.placed({-7, 0, 0}, thin)));
    for (uint64_t seed = 0; seed < 20; seed += 2) {
      const Cut got = cut(store, number, {0, 8, 0, {8, 16, 32}}, 4, seed);
      EXPECT_EQ(got.region, Mask::where({8, 16, 32}, [=](Point p) { return p[0] < slices; }));
      EXPECT_THAT(std::vector(got.image.begin() + slices * 16 * 32, got.image.end()),
                  testing::Each(0));
    }
  }
}

TEST_P(Augment, CutsTheSameFromTheDeviceAndFromTheFile) {
  const Tensor volume = packed(lumen, centerline);
  CaseStore store(device(), volume.bytes(), folder.path(), 1);
  const int64_t resident = store.add(volume);
  const int64_t in_file = store.add(volume);
  EXPECT_THAT(test::names_in(folder.path()), testing::IsEmpty());
  const kernels::Box corner{0, 0, 0, {2, 2, 2}};
  ASSERT_EQ(store.part(resident, corner).box.extent, kVolume);
  ASSERT_EQ(store.part(in_file, corner).box, corner);
  for (int64_t seed = 0; seed < 60; ++seed) {
    const kernels::Box box{seed % 25, seed * 7 % 25, seed * 3 % 25, {8, 12, 8}};
    EXPECT_TRUE(cut(store, resident, box, 2, seed) == cut(store, in_file, box, 2, seed)) << seed;
  }
}

TEST_P(Augment, ResamplesCenterlinesWholeAndThin) {
  for (const Extent to : {Extent{16, 16, 16}, Extent{100, 32, 32}, Extent{70, 50, 21}}) {
    const Mask got = Mask::of(kernels::resample_centerline(centerline.on(device()), to));
    EXPECT_EQ(test::betti(got), (test::Betti{2, 1, 0})) << to.d;
    EXPECT_EQ(needless_voxels(got), 0) << to.d;
    for (const Point p : got.points()) {
      EXPECT_TRUE(lumen.has(
          {(2 * p[0] + 1) * 16 / to.d, (2 * p[1] + 1) * 16 / to.h, (2 * p[2] + 1) * 16 / to.w}));
    }
  }
}

TEST_P(Augment, MapsFollowTheDistanceToCenterlinesInAndAroundThePatch) {
  constexpr int64_t kInner = 32 - 2 * kernels::kDistanceMapReach;
  const Tensor framed = centerline.on(device()).reshape({1, 32, 32, 32, 1});
  const Tensor map = Tensor::empty({1, kInner, kInner, kInner, 1}, DType::f32, device());
  kernels::distance_map(framed, kernels::Falloff::linear, map);
  const std::vector<float> linear = map.to_vector<float>();
  kernels::distance_map(framed, kernels::Falloff::gaussian, map);
  const std::vector<float> gaussian = map.to_vector<float>();
  const std::vector<Point> line = centerline.points();
  const Mask inner = Mask::solid(Extent::of(map));
  for (const Point p : inner.points()) {
    double d = INFINITY;
    for (const Point q : line) {
      const auto along = [&](int axis) { return p[axis] + kernels::kDistanceMapReach - q[axis]; };
      d = std::min(d, std::hypot(along(0), along(1), along(2)));
    }
    ASSERT_NEAR(linear[inner.index(p)], std::max(0.0, 1 - d / 5), 1e-6);
    ASSERT_NEAR(gaussian[inner.index(p)], std::exp(-d * d / 4.5), 2e-5);
  }
}

DTUNET_ON_EACH_DEVICE(Augment);

TEST(Deformation, HasItsSizeAndAnInverse) {
  for (const float size : {0.5F, 2.0F, 8.0F}) {
    constexpr int kSamples = 2000;
    double squares = 0;
    for (uint64_t seed = 0; seed < kSamples; ++seed) {
      const Deformation deformation({400, 400, 400}, size, seed);
      const auto place = [&](int axis) { return 399 * kernels::random_unit(seed, axis); };
      const Position at{place(0), place(1), place(2)};
      EXPECT_THAT(deformation.destination_of(deformation.source_of(at)),
                  testing::Pointwise(testing::FloatNear(0.1), at));
      for (const float moved : deformation.source_of({200, 200, 200})) {
        squares += std::pow(moved - 200, 2);
      }
    }
    EXPECT_NEAR(std::sqrt(squares / kSamples), size, 0.05 * size);
  }
}

TEST(ScratchFile, ReportsThatItHasNoRoom) {
  const test::TempFolder folder;
  ScratchFile file(folder.path());
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{4096, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = test::error_of([&] { file.keep(Tensor::zeros({1 << 20}, DType::u8)); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(error, testing::HasSubstr("free some space"));
}

}  // namespace
}  // namespace dtunet::train
