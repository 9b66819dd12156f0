#include "kernels/topology/components.hpp"

#include <algorithm>

#include <gmock/gmock.h>

#include "tests/kernels/topology/masks.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using test::Mask;
using test::Point;
using testing::HasSubstr;
using Pieces = std::vector<std::vector<Point>>;

constexpr std::pair<Connectivity, int> kConnectivities[] = {{Connectivity::faces, 6},
                                                            {Connectivity::corners, 26}};

/// From empty to full, with widths on either side of a word's 64 voxels.
std::vector<Mask> random_masks() {
  std::vector<Mask> masks;
  for (const Extent extent :
       {Extent{9, 8, 1}, Extent{1, 9, 63}, Extent{7, 1, 65}, Extent{5, 6, 64}, Extent{4, 5, 200}}) {
    for (const double density : {0.0, 0.05, 0.15, 0.3, 0.6, 0.8, 0.99, 1.0}) {
      masks.push_back(Mask::random(extent, density, masks.size()));
    }
  }
  return masks;
}

Mask drawn(Extent extent, const Pieces& pieces) {
  Mask mask{extent, std::vector<uint8_t>(extent.voxels())};
  for (const auto& piece : pieces) {
    for (const Point& p : piece) mask.voxels[mask.index(p)] = 1;
  }
  return mask;
}

class ConnectedComponents : public test::OnEachDevice {};

TEST_P(ConnectedComponents, SmallOnesGo) {
  for (const Mask& mask : random_masks()) {
    for (const int64_t least : {0, 1, 4, 100}) {
      Pieces pieces = test::components(mask, 26);
      std::erase_if(pieces, [&](const auto& piece) { return std::ssize(piece) < least; });
      const Mask want = drawn(mask.extent, pieces);
      const Components got = remove_small_components(mask.on(device()), least);
      EXPECT_EQ(got.mask.device(), device());
      EXPECT_EQ(Mask::of(got.mask), want);
      EXPECT_EQ(got.count, std::ssize(pieces));
      EXPECT_EQ(got.voxels, want.count());
    }
  }
}

TEST_P(ConnectedComponents, DiagonalLineIsOne) {
  const Mask line =
      Mask::where({150, 150, 150}, [](Point p) { return p[0] == p[1] && p[1] == p[2]; });
  EXPECT_EQ(remove_small_components(line.on(device()), 100).voxels, 150);
}

TEST_P(ConnectedComponents, LargestIsTheFirstAmongEquals) {
  for (const Mask& mask : random_masks()) {
    for (const auto& [connectivity, neighbours] : kConnectivities) {
      Pieces pieces = test::components(mask, neighbours);
      if (!pieces.empty()) pieces = {*std::ranges::max_element(pieces, {}, std::ranges::size)};
      EXPECT_EQ(Mask::of(largest_component(mask.on(device()), connectivity)),
                drawn(mask.extent, pieces));
    }
  }
}

TEST_P(ConnectedComponents, SeedsChoose) {
  for (const Mask& mask : random_masks()) {
    const Mask seeds = Mask::random(mask.extent, 0.03, 99);
    for (const auto& [connectivity, neighbours] : kConnectivities) {
      Pieces pieces = test::components(mask, neighbours);
      std::erase_if(pieces, [&](const auto& piece) {
        return std::ranges::none_of(piece, [&](Point p) { return seeds.has(p); });
      });
      EXPECT_EQ(Mask::of(components_touching(mask.on(device()), seeds.on(device()), connectivity)),
                drawn(mask.extent, pieces));
    }
  }
}

TEST_P(ConnectedComponents, CavitiesFill) {
  for (const Mask& mask : random_masks()) {
    const Mask background = mask.framed_background();
    const Mask outside = drawn(background.extent, {test::components(background, 6).front()})
                             .placed({-1, -1, -1}, mask.extent);
    EXPECT_EQ(Mask::of(fill_cavities(mask.on(device()))),
              Mask::where(mask.extent, [&](Point p) { return !outside.has(p); }));
  }
}

TEST_P(ConnectedComponents, EveryNonZeroValueIsForeground) {
  Mask values = Mask::solid({2, 3, 259});
  for (size_t i = 0; i < values.voxels.size(); ++i) values.voxels[i] = i % 256;
  const Mask binary = Mask::where(values.extent, [&](Point p) { return values.has(p); });
  EXPECT_EQ(count_foreground(values.on(device())), binary.count());
  EXPECT_EQ(Mask::of(remove_small_components(values.on(device()), 1).mask), binary);
}

TEST_P(ConnectedComponents, AMillionAreCounted) {
  const Mask dots =
      Mask::where({200, 200, 200}, [](Point p) { return (p[0] | p[1] | p[2]) % 2 == 0; });
  EXPECT_EQ(remove_small_components(dots.on(device()), 1).count, 1'000'000);
}

TEST_P(ConnectedComponents, RacingUnionsGiveWhatOneThreadGives) {
  const Mask mask = Mask::random({60, 70, 130}, 0.32, 1);  // where pieces begin to span the volume
  const auto largest = [&](Device on) {
    return largest_component(mask.on(on), Connectivity::faces);
  };
  EXPECT_EQ(test::with_threads(5, [&] { return largest(device()); }),
            test::with_threads(1, [&] { return largest(Device::cpu()); }));
}

DTUNET_ON_EACH_DEVICE(ConnectedComponents);

TEST(TopologyInput, IsRefusedWithItsCause) {
  const auto refusal = [](const Shape& shape, DType dtype) {
    return test::error_of([&] { fill_cavities(Tensor::empty(shape, dtype)); });
  };
  EXPECT_THAT(refusal({4, 4}, DType::u8), HasSubstr("[4, 4]"));
  EXPECT_THAT(refusal({4, 4, 4}, DType::f32), HasSubstr("f32"));
  EXPECT_THAT(refusal({2048, 1024, 1024}, DType::u8), HasSubstr("2^31"));  // never touched
  const Tensor mask = Mask::solid({2, 3, 4}).on(Device::cpu());
  EXPECT_THAT(test::error_of(
                  [&] { components_touching(mask, mask.reshape({4, 3, 2}), Connectivity::faces); }),
              HasSubstr("[4, 3, 2]"));
}

}  // namespace
}  // namespace dtunet::kernels
