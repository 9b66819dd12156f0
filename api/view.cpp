#include "api/view.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "api/boundary.hpp"
#include "io/usable_grid.hpp"
#include "kernels/volume/permute.hpp"
#include "tensor/gpu.hpp"
#include "vessel/given_masks.hpp"

namespace dtunet::embedding {
namespace {

int64_t bytes_of(int type) {
  int64_t bytes = 0;
  with_type(type, [&](auto zero) { bytes = sizeof zero; });
  return bytes;
}

/// A volume with its axes in the order of memory, so that kernels and copies walk straight on.
struct Layout {
  explicit Layout(const dtunet_volume& volume) : voxels{static_cast<std::byte*>(volume.data), {}} {
    // A tensor counts its axes in the opposite order to a volume.
    std::ranges::stable_sort(map.source, std::greater(),
                             [&](int axis) { return std::abs(volume.strides[2 - axis]); });
    bytes = bytes_of(volume.type);
    for (int axis = 2; axis >= 0; --axis) {
      const int own = 2 - map.source[axis];
      const int64_t step = std::abs(volume.strides[own]);
      shape[axis] = volume.size[own];
      if (shape[axis] == 1) continue;
      map.flipped[axis] = volume.strides[own] < 0;
      if (map.flipped[axis]) voxels.first -= (shape[axis] - 1) * step;
      voxels.strides[axis] = step;
      overlaps |= step < bytes;
      dense &= step == bytes;
      bytes += (shape[axis] - 1) * step;
    }
  }

  kernels::AxisMap map;  // from [k, j, i] to this order
  Shape shape{0, 0, 0};
  Strided voxels;
  int64_t bytes;  // from the first voxel to the end of the last
  bool dense = true;
  bool overlaps = false;
};

void check_voxels(const dtunet_volume& volume, const std::string& name) {
  if (volume.data == nullptr) refuse_argument("{}: its data is a null pointer", name);
  if (bytes_of(volume.type) == 0) refuse_argument("{}: {} is no dtunet_type", name, volume.type);
  if (volume.memory != DTUNET_HOST && volume.memory != DTUNET_GPU)
    refuse_argument("{}: its memory, {}, is not DTUNET_HOST or DTUNET_GPU", name, volume.memory);
  constexpr double kAddresses = 0x1p47;
  double count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const auto size = static_cast<double>(volume.size[axis]);
    count *= size;
    if (size < 1 || count > kAddresses)
      refuse_argument("{}: no volume has the size {}", name, fmt::join(volume.size, " x "));
    if (std::abs(size * static_cast<double>(volume.strides[axis])) > kAddresses)
      refuse_argument("{}: no memory has the strides {}", name, fmt::join(volume.strides, ", "));
  }
  if (!std::isfinite(volume.slope) || !std::isfinite(volume.intercept))
    refuse_argument("{}: its slope or intercept is not finite", name);
}

io::Affine affine_of(const dtunet_volume& volume, const std::string& name) {
  io::Grid grid;
  for (int i = 0; i < 12; ++i) grid.to_world.rows[i / 4][i % 4] = volume.affine[i];
  if (!io::is_usable(grid)) refuse_argument("{}: its affine is singular or not finite", name);
  const auto last = std::span(volume.affine).last<4>();
  const double error =
      std::abs(last[0]) + std::abs(last[1]) + std::abs(last[2]) + std::abs(last[3] - 1);
  if (!(error < 1e-6)) {
    refuse_argument("{}: its affine ends in {}, not in 0, 0, 0, 1; give it row by row", name,
                    fmt::join(last, ", "));
  }
  return grid.to_world;
}

}  // namespace

View::View(const dtunet_volume* given, std::string name, const View* first)
    : name_(std::move(name)), volume_(read_struct(&required(given, name_), name_)) {
  check_voxels(volume_, name_);
  std::ranges::copy(volume_.size, grid_.size.begin());
  const bool inherits = first != nullptr && std::ranges::count(volume_.affine, 0.0) == 16;
  grid_.to_world = inherits ? first->grid_.to_world : affine_of(volume_, name_);
}

View View::output(const dtunet_volume* given, std::string name, const View& first) {
  View view(given, std::move(name), &first);
  if (view.grid_.size != first.grid_.size) {
    refuse_argument("{}: has {} voxels, and {} has {}", view.name_,
                    fmt::join(view.grid_.size, " x "), first.name_,
                    fmt::join(first.grid_.size, " x "));
  }
  if (!view.grid_.matches(first.grid_))
    refuse_argument("{}: its affine is not that of {}; leave it at zero", view.name_, first.name_);
  if (view.volume_.type != DTUNET_UINT8)
    refuse_argument("{}: an output's type must be DTUNET_UINT8", view.name_);
  if (Layout(view.volume_).overlaps) {
    refuse_argument("{}: with the strides {}, its voxels overlap", view.name_,
                    fmt::join(view.volume_.strides, ", "));
  }
  return view;
}

void View::expect_reachable(Device gpu) const {
  if (!on_device()) return;
  if (!gpu.is_cuda()) refuse_argument("{}: is in GPU memory, but the context is on the CPU", name_);
  if (!gpu::reaches(gpu.index(), volume_.data))
    refuse_argument("{}: its data is not in the memory of {}", name_, gpu.name());
}

Tensor View::read(DType dtype, Device target, Device gpu) const {
  Layout layout(volume_);
  Device where = on_device() ? gpu : Device::cpu();
  Tensor uploaded;
  if (!on_device() && target.is_cuda() && layout.dense) {
    // As stored, a CT has half the bytes to send, and the GPU converts it faster.
    uploaded = Tensor::from_bytes(layout.voxels.first, {layout.bytes}, DType::u8, target);
    layout.voxels.first = static_cast<std::byte*>(uploaded.raw());
    where = target;
  }
  const Tensor values = Tensor::empty(layout.shape, dtype, where);
  gather(layout.voxels, static_cast<dtunet_type>(volume_.type),
         volume_.slope == 0 ? 1 : volume_.slope, volume_.intercept, values);
  return kernels::permute(values.to(target), layout.map.inverse());
}

Tensor View::read_mask_like(const View& first, Device target, Device gpu) const {
  const io::Volume mask{read(DType::u8, target, gpu), grid_, {}, {}};
  return with_status(DTUNET_INVALID_ARGUMENT,
                     [&] { return vessel::aligned(mask, name_, first.grid_, first.name_); });
}

void View::write(const Tensor& mask, Device gpu) const {
  const Layout layout(volume_);
  const Tensor ordered = kernels::permute(mask, layout.map);
  if (layout.dense && ordered.device().is_cuda()) {
    gpu::copy(gpu.index(), layout.voxels.first, ordered.raw(), layout.bytes);
  } else {
    scatter(ordered.to(on_device() ? gpu : Device::cpu()), layout.voxels);
  }
}

}  // namespace dtunet::embedding
