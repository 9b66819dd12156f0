#include "kernels/device/for_each.cuh"
#include "kernels/volume/crop.hpp"

namespace dtunet::kernels {
namespace {

/// Flags each depth, height and width at which the mask has a voxel. Threads that meet at a flag
/// all write the same value.
struct FlagOccupied {
  const uint8_t* mask;
  uint8_t* flags;
  Extent extent;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t piece) const {
    const uint8_t* row = mask + extent.offset(z, y, 0);
    const int64_t begin = piece * kPiece;
    const int64_t end = std::min(begin + kPiece, extent.w);
    uint8_t any = 0;
    for (int64_t x = begin; x < end; ++x) any |= row[x];
    if (any == 0) return;
    raise(z);
    raise(extent.d + y);
    for (int64_t x = begin; x < end; ++x) {
      if (row[x] != 0) raise(extent.d + extent.h + x);
    }
  }

  /// Reading first keeps the flags' cache lines shared between cores.
  DTUNET_HD void raise(int64_t flag) const {
    if (flags[flag] == 0) flags[flag] = 1;
  }

  static constexpr int64_t kPiece = 64;
};

/// `from` and `to` point at the first corner of the box in either volume.
template <class T>
struct CopyBox {
  const T* from;
  T* to;
  Extent from_extent;
  Extent to_extent;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    to[to_extent.offset(z, y, x)] = from[from_extent.offset(z, y, x)];
  }
};

/// `shared` is the part of the volume that lies inside `box`.
template <class T>
void copy_shared(const Tensor& volume, const Box& box, const Box& shared, const Tensor& part) {
  const Extent extent = Extent::of(volume);
  const Extent& size = shared.extent;
  for_each({"crop", 2 * size.voxels() * size_of(part.dtype())}, volume.device(),
           {size.d, size.h, size.w},
           CopyBox<T>{volume.data<T>() + extent.offset(shared.z, shared.y, shared.x),
                      part.data<T>() +
                          box.extent.offset(shared.z - box.z, shared.y - box.y, shared.x - box.x),
                      extent, box.extent});
}

/// Where a stretch from `begin` lies within 0 to `size`, and how much of it does.
std::pair<int64_t, int64_t> clipped(int64_t begin, int64_t length, int64_t size) {
  const int64_t first = std::clamp<int64_t>(begin, 0, size);
  return {first, std::clamp<int64_t>(begin + length, 0, size) - first};
}

/// The first raised flag, and the distance from it to after the last.
std::pair<int64_t, int64_t> raised_range(std::span<const uint8_t> flags) {
  const auto first = std::find(flags.begin(), flags.end(), 1);
  if (first == flags.end()) return {0, 0};
  return {first - flags.begin(), std::find(flags.rbegin(), flags.rend(), 1).base() - first};
}

}  // namespace

Box bounding_box(const Tensor& mask) {
  const Extent extent = Extent::of(mask);
  const Tensor flags = Tensor::zeros({extent.d + extent.h + extent.w}, DType::u8, mask.device());
  for_each({"bounding_box", mask.bytes()}, mask.device(),
           {extent.d, extent.h, ceil_div(extent.w, FlagOccupied::kPiece)},
           FlagOccupied{mask.data<uint8_t>(), flags.data<uint8_t>(), extent});
  const std::vector<uint8_t> on_host = flags.to_vector<uint8_t>();
  const std::span<const uint8_t> all(on_host);
  const auto [z, d] = raised_range(all.first(extent.d));
  const auto [y, h] = raised_range(all.subspan(extent.d, extent.h));
  const auto [x, w] = raised_range(all.last(extent.w));
  return {z, y, x, {d, h, w}};
}

Tensor crop(const Tensor& volume, const Box& box) {
  const Extent extent = Extent::of(volume);
  const auto [z, d] = clipped(box.z, box.extent.d, extent.d);
  const auto [y, h] = clipped(box.y, box.extent.h, extent.h);
  const auto [x, w] = clipped(box.x, box.extent.w, extent.w);
  const Box shared{z, y, x, {d, h, w}};
  Tensor part = shared == box ? Tensor::empty(box.extent.shape(), volume.dtype(), volume.device())
                              : Tensor::zeros(box.extent.shape(), volume.dtype(), volume.device());
  (volume.dtype() == DType::u8 ? copy_shared<uint8_t> : copy_shared<float>)(volume, box, shared,
                                                                            part);
  return part;
}

Tensor uncrop(const Tensor& part, const Box& box, Extent whole) {
  return crop(part, {-box.z, -box.y, -box.x, whole});
}

}  // namespace dtunet::kernels
