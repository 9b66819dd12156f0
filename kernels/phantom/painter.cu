// A phantom is painted as the body is, and then blurred, sampled and spoilt as a scanner would.

#include <algorithm>
#include <cstring>

#include "kernels/for_each.cuh"
#include "kernels/phantom/bricks.hpp"
#include "kernels/phantom/painter.hpp"
#include "kernels/phantom/tissues.cuh"
#include "kernels/random.cuh"
#include "kernels/volume/filters.hpp"

namespace dtunet::kernels {
namespace {

/// The sum of four uniform numbers, which is near enough to a normal one of deviation 1.
DTUNET_HD float bell(uint64_t bits) {
  const uint64_t pairs = (bits & 0xffff0000ffffULL) + (bits >> 16 & 0xffff0000ffffULL);
  const auto sum = static_cast<int32_t>((pairs & 0xffffffffULL) + (pairs >> 32));
  return static_cast<float>(sum - 2 * 0xffff) * (1.7320508F / 0x10000);
}

DTUNET_HD Vec place_of(int64_t z, int64_t y, int64_t x, Vec spacing) {
  return Vec{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)} * spacing;
}

struct PaintBody {
  Tissues tissues;
  Extent extent;
  Vec spacing;
  const Stroke* strokes;
  Extent bricks;
  const uint32_t* starts;
  const uint32_t* listed;
  float* image;
  uint8_t* lumen;
  uint8_t* centerline;
  uint8_t* cavity;  // may be null

  struct Deepest {
    float depth = -kNever;
    float value = 0;
  };

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Vec place = place_of(z, y, x, spacing);
    const int64_t brick = bricks.offset(z / Bricks::kSide, y / Bricks::kSide, x / Bricks::kSide);
    Deepest vessel;
    Deepest other{0};  // by the share that it fills, since edges differ
    float canal = -kNever;
    float process = -kNever;
    const float bump = starts[brick] == starts[brick + 1] ? 0 : tissues.wall_bump(place);
    for (uint32_t i = starts[brick]; i < starts[brick + 1]; ++i) {
      const Stroke& stroke = strokes[listed[i]];
      const float depth = stroke.depth_at(place, bump);
      if (stroke.kind == Stroke::Kind::process) process = std::fmax(process, depth);
      if (stroke.kind == Stroke::Kind::vessel && depth > vessel.depth)
        vessel = {depth, stroke.value};
      if (stroke.kind == Stroke::Kind::lump && tissues.filled(depth, stroke.softness) > other.depth)
        other = {tissues.filled(depth, stroke.softness), stroke.value};
      if (stroke.lining > 0 && depth + stroke.lining > canal) canal = depth + stroke.lining;
    }
    const Anatomy& anatomy = tissues.anatomy;
    const float outside = std::fmax(anatomy.cavity.distance(tissues.table, place), process);
    float value = tissues.at(place, outside, tissues.filled(canal));
    value = std::fmax(value, mix(value, other.value, other.depth));
    if (const float blood = tissues.filled(vessel.depth); blood > 0) {
      const float contrast = clamped(1 + anatomy.flow.at(tissues.table, place), 0.4F, 2) *
                             (1 - anatomy.core_loss * clamped(vessel.depth - 1));
      value = mix(value, mix(anatomy.brain.value, vessel.value, contrast), blood);
    }
    const int64_t at = extent.offset(z, y, x);
    image[at] = value;
    lumen[at] = vessel.depth > 0;
    centerline[at] = 0;
    if (cavity != nullptr) cavity[at] = outside < 0;
  }
};

/// A vessel thinner than a voxel may hold no voxel's centre, so its line is lumen too.
struct MarkCenterline {
  const uint32_t* offsets;
  uint8_t* lumen;
  uint8_t* centerline;

  DTUNET_HD void operator()(int64_t i) const { lumen[offsets[i]] = centerline[offsets[i]] = 1; }
};

struct AddNoise {
  float* image;
  float noise;
  float in_signal;
  uint64_t key;

  DTUNET_HD void operator()(int64_t i) const {
    image[i] += (noise + in_signal * image[i]) * bell(random_bits(key, i));
  }
};

struct Spoil {
  Scanner scanner;
  Cavity cavity;
  const float* table;
  Extent extent;
  Vec spacing;
  float* image;
  uint8_t* lumen;
  uint8_t* centerline;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Vec place = place_of(z, y, x, spacing);
    const int64_t at = extent.offset(z, y, x);
    float value =
        image[at] * (1 + scanner.bias.at(table, place)) + scanner.streaks.at(table, place);
    if (scanner.magnitude) value = std::abs(value);
    const bool blank = scanner.blanked.at(table, place) > 1 ||
                       (scanner.kept_beyond_cavity < kNever &&
                        cavity.distance(table, place) > scanner.kept_beyond_cavity);
    image[at] = blank || value < scanner.floor ? 0 : value;
    if (blank) lumen[at] = centerline[at] = 0;
  }
};

std::array<float, 3> in_tensor_order(Vec v) { return {v.z, v.y, v.x}; }

/// By how much `blurred` weakens white noise.
float noise_left_by(Vec sigmas) {
  float squares_of_all = 1;
  for (const float sigma : in_tensor_order(sigmas)) {
    float sum = 1;
    float squares = 1;
    for (int step = 1; step <= 3 && sigma > 0; ++step) {
      const float weight = std::exp(static_cast<float>(-step * step) / (2 * sigma * sigma));
      sum += 2 * weight;
      squares += 2 * weight * weight;
    }
    squares_of_all *= squares / (sum * sum);
  }
  return std::sqrt(squares_of_all);
}

}  // namespace

const std::vector<float>& Field::table() {
  static const std::vector<float> values = [] {
    constexpr float kLostToInterpolation = 1.55F;
    std::vector<float> made(size_t{kPeriod} * kPeriod * kPeriod);
    for (size_t i = 0; i < made.size(); ++i)
      made[i] = kLostToInterpolation * bell(random_bits(0, i));
    return made;
  }();
  return values;
}

Painter::Painter(Device device, int64_t depth)
    : table_(Tensor::from(Field::table(), {std::ssize(Field::table())}, device)),
      upload_(device, depth) {}

Tensor Painter::operator()(const Scene& scene, const Labels& labels) {
  const Device device = table_.device();
  const Extent size = scene.extent;
  const Bricks bricks(scene);
  const size_t stroke_words = scene.strokes.size() * sizeof(Stroke) / sizeof(uint32_t);
  const Tensor words =
      upload_({static_cast<int64_t>(bricks.starts.size() + bricks.strokes.size() +
                                    scene.centerline.size() + stroke_words)},
              [&](uint32_t* next) {
                for (const auto* list : {&bricks.starts, &bricks.strokes, &scene.centerline})
                  next = std::copy(list->begin(), list->end(), next);
                std::copy_n(reinterpret_cast<const char*>(scene.strokes.data()), 4 * stroke_words,
                            reinterpret_cast<char*>(next));
              });
  const auto* starts = reinterpret_cast<const uint32_t*>(words.raw());
  const uint32_t* listed = starts + bricks.starts.size();
  const uint32_t* line = listed + bricks.strokes.size();

  Tensor image = Tensor::empty(size.shape(), DType::f32, device);
  auto* lumen = labels.lumen.data<uint8_t>();
  auto* centerline = labels.centerline.data<uint8_t>();
  const float* table = table_.data<float>();
  for_each({"phantom/body", 6 * size.voxels()}, device, {size.d, size.h, size.w},
           PaintBody{{scene.anatomy, table, scene.edge},
                     size,
                     scene.spacing,
                     reinterpret_cast<const Stroke*>(line + scene.centerline.size()),
                     bricks.counts,
                     starts,
                     listed,
                     image.data<float>(),
                     lumen,
                     centerline,
                     labels.cavity.defined() ? labels.cavity.data<uint8_t>() : nullptr});
  for_each({"phantom/centerline"}, device, {std::ssize(scene.centerline)},
           MarkCenterline{line, lumen, centerline});

  const Scanner& scanner = scene.scanner;
  image = blurred(std::move(image), in_tensor_order(scanner.blur));
  const float gain = 1 / noise_left_by(scanner.noise_blur);
  for_each({"phantom/noise", 2 * image.bytes()}, device, {size.voxels()},
           AddNoise{image.data<float>(), gain * scanner.noise, gain * scanner.noise_in_signal,
                    scanner.key});
  image = coarsened(blurred(std::move(image), in_tensor_order(scanner.noise_blur)),
                    in_tensor_order(scanner.slices));
  for_each({"phantom/spoil", 2 * image.bytes()}, device, {size.d, size.h, size.w},
           Spoil{scanner, scene.anatomy.cavity, table, size, scene.spacing, image.data<float>(),
                 lumen, centerline});
  return image;
}

}  // namespace dtunet::kernels
