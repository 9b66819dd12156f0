#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/augment/boxes.hpp"
#include "kernels/vessel/augment/patch.hpp"

namespace dtunet::kernels {
namespace {

/// One of the two voxels that a position lies between along an axis.
struct Tap {
  int offset;
  float weight;
};

/// Weighted sums over the voxels around a position.
struct Blend {
  float intensity = 0;
  float inside = 0;
  float known = 0;
  float vessel = 0;

  DTUNET_HD void add(LabelledVoxel voxel, float weight) {
    intensity += weight * voxel.intensity();
    inside += weight;
    known += voxel.label() >= Label::background ? weight : 0.0F;
    vessel += voxel.label() >= Label::lumen ? weight : 0.0F;
  }
};

/// One axis of a patch and of the part that it is cut from. With 32-bit numbers and no branches the
/// CPU vectorises the kernel.
struct Axis {
  Axis(int64_t start, int64_t size, bool mirrored, int64_t part_start, int64_t part_size,
       int64_t part_stride)
      : origin(static_cast<int>(mirrored ? start + size - 1 : start)),
        direction(mirrored ? -1 : 1),
        first(static_cast<int>(part_start)),
        last(static_cast<int>(part_size - 1)),
        stride(static_cast<int>(part_stride)) {}

  DTUNET_HD float position(int64_t index) const {
    return static_cast<float>(origin + direction * static_cast<int>(index));
  }

  /// What a patch needs and the part lacks lies beyond the volume, and has no weight.
  DTUNET_HD Tap tap(float source, int side) const {
    const float below = std::floor(source);
    const int wanted = static_cast<int>(below) - first + side;
    const int held = wanted < 0 ? 0 : wanted < last ? wanted : last;
    const float weight = side == 0 ? 1 - (source - below) : source - below;
    return {held * stride, held == wanted ? weight : 0.0F};
  }

  int origin, direction;
  int first, last, stride;
};

/// A call fills `Run` voxels of a row. It reads for all of them before it writes, or the compiler
/// would not dare to gather. A patch on the volume's own grid reads one voxel in place of eight.
template <class T, int Run, bool Interpolates>
struct CutPatch {
  static constexpr int kTaps = Interpolates ? 2 : 1;

  const uint32_t* __restrict__ bits;
  T* __restrict__ image;
  uint8_t* __restrict__ lumen;
  uint8_t* __restrict__ region;
  Extent size;
  Axis along_z, along_y, along_x;
  Deformation deformation;
  AffineTransform turn;
  StoredRange range;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t run) const {
    float intensity[Run];
    float known[Run];
    float vessel[Run];
    const int first = static_cast<int>(run) * Run;
    for (int i = 0; i < Run; ++i) {
      const Blend blend =
          blend_at({along_z.position(z), along_y.position(y), along_x.position(first + i)});
      intensity[i] = range.scale * blend.intensity + range.offset * blend.inside;
      known[i] = blend.known;
      vessel[i] = blend.vessel;
    }
    const int64_t at = size.offset(z, y, first);
    for (int i = 0; i < Run; ++i) {
      const bool counts = known[i] > 0.5F;
      const bool is_vessel = 2 * vessel[i] > known[i];
      image[at + i] = T(intensity[i]);
      region[at + i] = counts;
      lumen[at + i] = counts && is_vessel;
    }
  }

  DTUNET_HD Blend blend_at(const Position& at) const {
    const Position source = Interpolates ? deformation.source_of(turn.source_of(at)) : at;
    Blend blend;
    add_slice(blend, source, along_z.tap(source[0], 0));
    if constexpr (Interpolates) add_slice(blend, source, along_z.tap(source[0], 1));
    return blend;
  }

  DTUNET_HD void add_slice(Blend& blend, const Position& source, Tap slice) const {
    for (int j = 0; j < kTaps; ++j) {
      const Tap row = along_y.tap(source[1], j);
      for (int k = 0; k < kTaps; ++k) {
        const Tap column = along_x.tap(source[2], k);
        blend.add({bits[slice.offset + row.offset + column.offset]},
                  slice.weight * row.weight * column.weight);
      }
    }
  }
};

}  // namespace

Box Patch::source_box(int64_t margin) const {
  // Interpolation reads one voxel further, and so does a link that enters the frame.
  const Extent reach = deformation.reach();
  return widened(turn.source_of(with_frame(window.box, margin)),
                 {reach.d + 1, reach.h + 1, reach.w + 1}, deformation.volume());
}

void cut_patch(const LabelledPart& part, const Patch& patch, const Tensor& image,
               const Tensor& lumen, const Tensor& region) {
  const Box& box = patch.window.box;
  const std::array<bool, 3>& mirrored = patch.window.mirrored;
  const Extent size = box.extent;
  const Extent held = part.box.extent;
  expect_tensor("a patch", image, {1, size.d, size.h, size.w, 1}, image.dtype(), image.device());
  expect_alike(image, lumen);
  expect_alike(image, region);
  expect_within("the voxels of a case", static_cast<double>(held.voxels()), 1, INT32_MAX);
  const auto cut = [&]<class T, int Run>(Lanes<T, Run> /*voxels*/, auto interpolates) {
    for_each({"cut_patch", image.bytes() + 6 * image.count()}, image.device(),
             {size.d, size.h, size.w / Run},
             CutPatch<T, Run, decltype(interpolates)::value>{
                 part.bits,
                 image.data<T>(),
                 lumen.data<uint8_t>(),
                 region.data<uint8_t>(),
                 size,
                 {box.z, size.d, mirrored[0], part.box.z, held.d, held.h * held.w},
                 {box.y, size.h, mirrored[1], part.box.y, held.h, held.w},
                 {box.x, size.w, mirrored[2], part.box.x, held.w, 1},
                 patch.deformation,
                 patch.turn,
                 part.range});
  };
  const bool on_grid = patch.turn.is_identity() && patch.deformation.reach() == Extent{};
  // A GPU's lanes are its threads.
  with_lanes(image.dtype(), image.device().is_cuda() ? 1 : size.w, [&](auto lanes) {
    on_grid ? cut(lanes, std::false_type()) : cut(lanes, std::true_type());
  });
}

}  // namespace dtunet::kernels
