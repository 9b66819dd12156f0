#include "api/view.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "api/boundary.hpp"
#include "io/volume/mask_values.hpp"
#include "io/volume/usable_grid.hpp"
#include "io/volume/voxel_size.hpp"
#include "io/volume/wrapped_voxels.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/permute.hpp"
#include "tensor/gpu.hpp"
#include "vessel/jobs/given_masks.hpp"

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
  if (const std::string fault = io::voxel_size_fault(grid); !fault.empty())
    refuse_argument("{}: {}; give its affine in millimetres", name, fault);
  const auto last = std::span(volume.affine).last<4>();
  const double error =
      std::abs(last[0]) + std::abs(last[1]) + std::abs(last[2]) + std::abs(last[3] - 1);
  if (!(error < 1e-6)) {
    refuse_argument("{}: its affine ends in {}, not in 0, 0, 0, 1; give it row by row", name,
                    fmt::join(last, ", "));
  }
  return grid.to_world;
}

/// Only the host's buffers are looked at.
dtunet_type true_type(const dtunet_volume& volume) {
  using enum io::VoxelType;
  constexpr std::pair<dtunet_type, io::VoxelType> kNarrow[] = {
      {DTUNET_UINT8, u8}, {DTUNET_INT8, i8}, {DTUNET_UINT16, u16}, {DTUNET_INT16, i16}};
  const auto given = static_cast<dtunet_type>(volume.type);
  const auto* narrow =
      std::ranges::find(kNarrow, given, [](const auto& pair) { return pair.first; });
  if (narrow == std::end(kNarrow) || volume.memory != DTUNET_HOST) return given;
  const Layout layout(volume);
  const io::VoxelType type =
      io::true_type({.type = narrow->second, .intercept = volume.intercept}, layout.voxels.first,
                    layout.shape, layout.voxels.strides);
  return std::ranges::find(kNarrow, type, [](const auto& pair) { return pair.second; })->first;
}

}  // namespace

View::View(const dtunet_volume* given, std::string name, const View* first)
    : name_(std::move(name)), volume_(read_struct(&required(given, name_), name_)) {
  check_voxels(volume_, name_);
  std::ranges::copy(volume_.size, grid_.size.begin());
  const bool inherits = first != nullptr && std::ranges::count(volume_.affine, 0.0) == 16;
  grid_.to_world = inherits ? first->grid_.to_world : affine_of(volume_, name_);
}

View View::output(const dtunet_volume* given, std::string name, const View& first,
                  dtunet_type type) {
  View view(given, std::move(name), &first);
  if (view.grid_.size != first.grid_.size) {
    refuse_argument("{}: has {} voxels, and {} has {}", view.name_,
                    fmt::join(view.grid_.size, " x "), first.name_,
                    fmt::join(first.grid_.size, " x "));
  }
  if (!view.grid_.matches(first.grid_))
    refuse_argument("{}: its affine is not that of {}; leave it at zero", view.name_, first.name_);
  if (view.volume_.type != type) {
    refuse_argument("{}: its type must be {}", view.name_,
                    type == DTUNET_UINT8 ? "DTUNET_UINT8" : "DTUNET_FLOAT32");
  }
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

Tensor View::gathered(dtunet_type type, DType dtype, Device target, Device gpu) const {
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
  gather(layout.voxels, type, volume_.slope == 0 ? 1 : volume_.slope, volume_.intercept, values);
  return kernels::permute(values.to(target), layout.map.inverse());
}

Tensor View::labels_of(const Tensor& values) const {
  Tensor labels = values.to(Device::cpu());
  with_status(DTUNET_INVALID_ARGUMENT, [&] {
    about(name_, [&] { io::make_labels(labels, std::nullopt, "threshold it first"); });
  });
  return labels;
}

Tensor View::read(DType dtype, Device target, Device gpu) const {
  if (dtype == DType::f32) return gathered(true_type(volume_), dtype, target, gpu);
  const auto type = static_cast<dtunet_type>(volume_.type);
  Tensor mask = gathered(type, DType::u8, target, gpu);
  const Tensor values = gathered(type, DType::f32, target, gpu);
  // Most masks hold only 0 and 1, and need not go to the host to tell.
  if (kernels::count_foreground(kernels::in_range(values, 1, 1)) == kernels::count_foreground(mask))
    return mask;
  return io::foreground_of(labels_of(values)).to(target);
}

Tensor View::read_as_given(Device gpu) const {
  return gathered(static_cast<dtunet_type>(volume_.type), DType::f32, gpu, gpu);
}

Tensor View::in_order_of(const View& first, const Tensor& voxels) const {
  return with_status(DTUNET_INVALID_ARGUMENT, [&] {
    return vessel::aligned({voxels, grid_, {}, {}}, name_, first.grid_, first.name_);
  });
}

Tensor View::read_mask_like(const View& first, Device target, Device gpu) const {
  return in_order_of(first, read(DType::u8, target, gpu));
}

Tensor View::read_labels_like(const View& first, Device gpu) const {
  const Tensor labels =
      labels_of(gathered(static_cast<dtunet_type>(volume_.type), DType::f32, Device::cpu(), gpu));
  Tensor ordered = in_order_of(first, labels);
  const auto count = [](const Tensor& some) {
    return kernels::count_foreground(io::foreground_of(some));
  };
  if (grid_.size != first.grid_.size && count(ordered) < count(labels))
    refuse_argument("{}: has vessels beyond {}, which is a crop; crop or pad one", name_,
                    first.name_);
  return ordered;
}

void View::write(const Tensor& voxels, Device gpu) const {
  const Layout layout(volume_);
  const Tensor ordered = kernels::permute(voxels, layout.map);
  if (layout.dense && ordered.device().is_cuda()) {
    gpu::copy(gpu.index(), layout.voxels.first, ordered.raw(), layout.bytes);
  } else {
    scatter(ordered.to(on_device() ? gpu : Device::cpu()), layout.voxels);
  }
}

}  // namespace dtunet::embedding
