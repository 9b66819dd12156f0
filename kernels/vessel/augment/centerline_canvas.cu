#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/augment/centerline_canvas.hpp"
#include "kernels/vessel/augment/links.cuh"

namespace dtunet::kernels {
namespace {

// Rounding leaves single corners, not layers. The second round takes those that the first freed.
constexpr int kThinningRounds = 2;

struct Clear {
  uint8_t* mask;

  DTUNET_HD void operator()(int64_t i) const { mask[i] = 0; }
};

/// The centerline in a patch's source box, whose first corner `bits` points at.
struct DeformedLine {
  const uint32_t* bits;
  Extent held;
  Box source;
  Patch patch;
  int margin;

  DTUNET_HD bool has(Voxel at) const {
    return source.extent.contains(at.z, at.y, at.x) &&
           LabelledVoxel{bits[held.offset(at.z, at.y, at.x)]}.label() == Label::centerline;
  }

  DTUNET_HD Voxel moved(Voxel at) const {
    const Position to = patch.turn.destination_of(patch.deformation.destination_of(
        {static_cast<float>(source.z + at.z), static_cast<float>(source.y + at.y),
         static_cast<float>(source.x + at.x)}));
    const Voxel voxel = nearest_voxel(to[0], to[1], to[2]);
    const Box& box = patch.window.box;
    return {framed(0, voxel.z - box.z, box.extent.d), framed(1, voxel.y - box.y, box.extent.h),
            framed(2, voxel.x - box.x, box.extent.w)};
  }

  DTUNET_HD int framed(int axis, int64_t index, int64_t size) const {
    return margin + static_cast<int>(patch.window.mirrored[axis] ? size - 1 - index : index);
  }
};

/// Deletes the needless voxels among those of one parity. No two of them are neighbours, so they
/// can go at once. Unlike `thin`, this never asks the device whether it is done.
struct DropCorners {
  uint8_t* framed;
  Extent extent;
  Voxel parity;

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t x) const {
    uint8_t* mask = framed + n * extent.voxels();
    const MaskLine line{mask, extent};
    const Voxel at =
        parity + Voxel{2 * static_cast<int>(z), 2 * static_cast<int>(y), 2 * static_cast<int>(x)};
    if (!line.has(at)) return;
    const Neighbours around = neighbours_on(line, at);
    if (!is_end_point(around) && is_simple(around)) mask[extent.offset(at.z, at.y, at.x)] = 0;
  }
};

/// `framed` points at the first voxel inside the frame.
struct Unframe {
  const uint8_t* __restrict__ framed;
  uint8_t* __restrict__ centerline;
  uint8_t* __restrict__ lumen;
  uint8_t* __restrict__ region;
  Extent outer, inner;

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t x) const {
    const uint8_t on_line = framed[outer.offset(n, z, y, x)];
    const int64_t at = inner.offset(n, z, y, x);
    centerline[at] = on_line;
    lumen[at] |= on_line;
    region[at] |= on_line;
  }
};

}  // namespace

CenterlineCanvas::CenterlineCanvas(int64_t patches, Extent size, int64_t margin, Device device)
    : size_(size),
      margin_(margin),
      framed_(
          Tensor::zeros({patches, size.d + 2 * margin, size.h + 2 * margin, size.w + 2 * margin, 1},
                        DType::u8, device)) {}

void CenterlineCanvas::expect_fit(const Tensor& mask) const {
  expect_tensor("a batch's mask", mask, {framed_.size(0), size_.d, size_.h, size_.w, 1}, DType::u8,
                framed_.device());
}

void CenterlineCanvas::clear() const {
  for_each({"clear_centerlines", framed_.bytes()}, framed_.device(), {framed_.count()},
           Clear{framed_.data<uint8_t>()});
}

void CenterlineCanvas::draw(int64_t index, const LabelledPart& part, const Patch& patch) const {
  const Box source = patch.source_box(margin_);
  const Box& held = part.box;
  const DeformedLine line{
      part.bits + held.extent.offset(source.z - held.z, source.y - held.y, source.x - held.x),
      held.extent, source, patch, static_cast<int>(margin_)};
  for_each({"draw_centerline", 4 * source.extent.voxels()}, framed_.device(),
           {source.extent.d, source.extent.h, source.extent.w},
           DrawLinks<DeformedLine>{line, framed_.slice(index, index + 1).data<uint8_t>(),
                                   Extent::of(framed_)});
}

void CenterlineCanvas::drop_corners() const {
  const Extent outer = Extent::of(framed_);
  for (int pass = 0; pass < 8 * kThinningRounds; ++pass) {
    for_each({"drop_corners", framed_.bytes() / 8}, framed_.device(),
             {framed_.size(0), (outer.d + 1) / 2, (outer.h + 1) / 2, (outer.w + 1) / 2},
             DropCorners{framed_.data<uint8_t>(), outer, {pass / 4 % 2, pass / 2 % 2, pass % 2}});
  }
}

void CenterlineCanvas::unframe(const Tensor& centerline, const Tensor& lumen,
                               const Tensor& region) const {
  for (const Tensor& mask : {centerline, lumen, region}) expect_fit(mask);
  const Extent outer = Extent::of(framed_);
  for_each({"unframe_centerlines", 6 * centerline.bytes()}, framed_.device(),
           {framed_.size(0), size_.d, size_.h, size_.w},
           Unframe{framed_.data<uint8_t>() + outer.offset(margin_, margin_, margin_),
                   centerline.data<uint8_t>(), lumen.data<uint8_t>(), region.data<uint8_t>(), outer,
                   size_});
}

}  // namespace dtunet::kernels
