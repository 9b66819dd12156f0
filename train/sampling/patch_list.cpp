#include "train/sampling/patch_list.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/device/random.cuh"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/windows.hpp"

namespace dtunet::train {
namespace {

using kernels::Box;
using kernels::Extent;

constexpr int64_t kDensest = 500;
constexpr int64_t kOthers = 500;

/// The patches along one axis.
struct Row {
  /// Covers `length` voxels from `begin` to their very end.
  Row(int64_t begin, int64_t length, int64_t size, int64_t patch_length, int64_t steps_a_patch)
      : patch(patch_length) {
    const auto [first, last] = range_of_starts(begin, length, size, patch);
    const int64_t stride = std::max<int64_t>(patch / steps_a_patch, 1);
    for (int64_t start = first; start < last; start += stride) starts.push_back(start);
    starts.push_back(last);
  }

  /// The first patch that holds a voxel, and the one after the last.
  std::pair<int64_t, int64_t> holding(int64_t voxel) const {
    return {std::ranges::upper_bound(starts, voxel - patch) - starts.begin(),
            std::ranges::upper_bound(starts, voxel) - starts.begin()};
  }

  Tensor tensor() const { return Tensor::from(starts, {std::ssize(starts)}); }

  int64_t patch;
  std::vector<int64_t> starts;
};

/// Patches are numbered as the voxels of a volume of `counts` are.
class Lattice {
 public:
  Lattice(const Box& box, Extent whole, Extent patch, int64_t steps_a_patch)
      : z_(box.z, box.extent.d, whole.d, patch.d, steps_a_patch),
        y_(box.y, box.extent.h, whole.h, patch.h, steps_a_patch),
        x_(box.x, box.extent.w, whole.w, patch.w, steps_a_patch),
        patch_(patch),
        counts_{std::ssize(z_.starts), std::ssize(y_.starts), std::ssize(x_.starts)} {}

  std::vector<int64_t> touching(const Tensor& mask) const {
    const Tensor occupied =
        kernels::occupied_windows(mask, {z_.tensor(), y_.tensor(), x_.tensor()}, patch_);
    std::vector<int64_t> numbers;
    for (int64_t number = 0; number < occupied.count(); ++number) {
      if (occupied.span<uint8_t>()[number] != 0) numbers.push_back(number);
    }
    return numbers;
  }

  /// How many voxels of a sparse mask each patch holds.
  std::vector<int64_t> voxels_of(const Tensor& mask) const {
    const Extent whole = Extent::of(mask);
    const std::span<uint8_t> values = mask.span<uint8_t>();
    std::vector<int64_t> voxels(counts_.voxels());
    for (int64_t at = 0; at < std::ssize(values); ++at) {
      if (values[at] == 0) continue;
      const auto [first_i, end_i] = z_.holding(at / whole.w / whole.h);
      const auto [first_j, end_j] = y_.holding(at / whole.w % whole.h);
      const auto [first_k, end_k] = x_.holding(at % whole.w);
      for (int64_t i = first_i; i < end_i; ++i) {
        for (int64_t j = first_j; j < end_j; ++j) {
          for (int64_t k = first_k; k < end_k; ++k) ++voxels[counts_.offset(i, j, k)];
        }
      }
    }
    return voxels;
  }

  std::vector<Box> boxes(const std::vector<int64_t>& numbers) const {
    std::vector<Box> result(numbers.size());
    std::ranges::transform(numbers, result.begin(), [&](int64_t number) {
      return Box{z_.starts[number / counts_.w / counts_.h],
                 y_.starts[number / counts_.w % counts_.h], x_.starts[number % counts_.w], patch_};
    });
    return result;
  }

 private:
  Row z_, y_, x_;
  Extent patch_;
  Extent counts_;
};

}  // namespace

std::vector<Box> select_patches(const PreparedCase& prepared, Extent patch, uint64_t key) {
  const Extent whole = Extent::of(prepared.lumen);
  if (prepared.annotated_in_part) {
    const Lattice lattice(kernels::bounding_box(prepared.region), whole, patch, 2);
    return lattice.boxes(lattice.touching(prepared.region));
  }
  const Lattice lattice({0, 0, 0, whole}, whole, patch, 4);
  std::vector<int64_t> numbers = lattice.touching(prepared.lumen);
  if (std::ssize(numbers) <= kDensest + kOthers) return lattice.boxes(numbers);

  const std::vector<int64_t> voxels = lattice.voxels_of(prepared.centerline);
  std::ranges::stable_sort(numbers, std::greater(), [&](int64_t number) { return voxels[number]; });
  std::vector<int64_t> chosen(numbers.begin(), numbers.begin() + kDensest);
  const std::vector<int64_t> others = shuffled(std::ssize(numbers) - kDensest, key);
  for (int64_t i = 0; i < kOthers; ++i) chosen.push_back(numbers[kDensest + others[i]]);
  return lattice.boxes(chosen);
}

std::pair<int64_t, int64_t> range_of_starts(int64_t begin, int64_t length, int64_t size,
                                            int64_t patch) {
  const int64_t last = begin + length - patch;
  if (last >= begin) return {begin, last};
  const int64_t centred = std::max<int64_t>(std::min((begin + last) / 2, size - patch), 0);
  return {centred, centred};
}

std::vector<int64_t> shuffled(int64_t count, uint64_t key) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < count; ++i) {
    std::swap(order[i], order[kernels::random_bits(key, i) % (i + 1)]);
  }
  return order;
}

}  // namespace dtunet::train
