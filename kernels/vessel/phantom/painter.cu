// A phantom is painted as the body is, and then blurred, sampled and degraded as a scanner would.

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "kernels/device/for_each.cuh"
#include "kernels/device/random.cuh"
#include "kernels/vessel/phantom/bricks.hpp"
#include "kernels/vessel/phantom/painter.hpp"
#include "kernels/vessel/phantom/tissues.cuh"
#include "kernels/volume/filters.hpp"

namespace dtunet::kernels {
namespace {

/// The sum of four uniform numbers, which is near enough to a normal one of deviation 1.
DTUNET_HD float bell(uint64_t bits) {
  const uint64_t pairs = (bits & 0xffff0000ffffULL) + (bits >> 16 & 0xffff0000ffffULL);
  const auto sum = static_cast<int32_t>((pairs & 0xffffffffULL) + (pairs >> 32));
  return static_cast<float>(sum - 2 * 0xffff) * (1.7320508F / 0x10000);
}

struct PaintBody {
  Tissues tissues;
  Extent extent;
  Vec spacing;
  const Stroke* strokes;
  Extent bricks;
  const uint32_t* starts;
  const uint32_t* listed;
  float least_labelled_radius;
  const float* background;  // may be null
  float knee, gain;
  float* image;
  uint8_t* lumen;
  uint8_t* centerline;
  uint8_t* cavity;  // may be null

  /// What the strokes of a brick make of one place.
  struct Cover {
    float vessel_depth = -kNever;
    float vessel_value = 0;
    bool labelled = false;
    float lump_share = 0;  // not a depth, since lumps differ in their edges
    float lump_value = 0;
    float canal_depth = -kNever;
    float process_depth = -kNever;
  };

  /// `room` is how far the place is from bone.
  DTUNET_HD Cover cover_of(Vec place, int64_t brick, float room) const {
    Cover cover;
    const float bump = starts[brick] == starts[brick + 1] ? 0 : tissues.wall_bump(place);
    for (uint32_t i = starts[brick]; i < starts[brick + 1]; ++i) {
      const Stroke& stroke = strokes[listed[i]];
      const float depth =
          std::fmin(stroke.depth_at(place, bump), stroke.ends_at_bone ? room : kNever);
      if (stroke.kind == Stroke::Kind::vessel && !cover.labelled) {
        cover.labelled = depth > 0 || (!stroke.ends_at_bone && depth > -least_labelled_radius &&
                                       stroke.depth_at(place, bump, least_labelled_radius) > 0);
      }
      if (stroke.kind == Stroke::Kind::process)
        cover.process_depth = std::fmax(cover.process_depth, depth);
      if (stroke.kind == Stroke::Kind::vessel && depth > cover.vessel_depth) {
        cover.vessel_depth = depth;
        cover.vessel_value = stroke.value;
      }
      if (stroke.kind == Stroke::Kind::lump &&
          tissues.filled(depth, stroke.softness) > cover.lump_share) {
        cover.lump_share = tissues.filled(depth, stroke.softness);
        cover.lump_value = stroke.value;
      }
      if (stroke.lining > 0 && depth + stroke.lining > cover.canal_depth)
        cover.canal_depth = depth + stroke.lining;
    }
    return cover;
  }

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Vec place = place_of(z, y, x, spacing);
    const int64_t brick = bricks.offset(z / Bricks::kSide, y / Bricks::kSide, x / Bricks::kSide);
    const int64_t at = extent.offset(z, y, x);
    const Anatomy& anatomy = tissues.anatomy;
    const bool real = background != nullptr;
    float value = real ? background[at] : 0;
    if (value > knee) value = knee + (value - knee) * gain;
    // Real bone's rim rises to its full value within about 2 mm.
    float outside = real ? 2 * value / anatomy.skull.bone - 0.5F
                         : anatomy.cavity.distance(tissues.table, place);
    const Cover cover = cover_of(place, brick, -outside);
    outside = std::fmax(outside, cover.process_depth);
    value =
        real ? mix(value, std::fmin(value, anatomy.skull.scalp), tissues.filled(cover.canal_depth))
             : tissues.at(place, outside, cover.canal_depth);
    value = std::fmax(value, mix(value, cover.lump_value, cover.lump_share));
    if (const float blood = tissues.filled(cover.vessel_depth); blood > 0) {
      const float contrast = clamped(1 + anatomy.flow.at(tissues.table, place), 0.4F, 2) *
                             (1 - anatomy.core_loss * clamped(cover.vessel_depth - 1));
      value = mix(value, mix(anatomy.brain.value, cover.vessel_value, contrast), blood);
    }
    image[at] = value;
    lumen[at] = cover.labelled;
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

struct AddArtifacts {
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
    image[at] = blank || value < scanner.floor ? 0 : std::fmin(value, scanner.ceiling);
    if (blank) lumen[at] = centerline[at] = 0;
  }
};

/// Where vessels meet, their lines share voxels, and no two threads may write the same one.
std::vector<uint32_t> each_once(std::vector<uint32_t> offsets) {
  std::sort(offsets.begin(), offsets.end());
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

std::array<float, 3> in_tensor_order(Vec v) { return {v.z, v.y, v.x}; }

/// By how much `blurred` weakens white noise.
float noise_left_by(Vec sigmas) {
  float squares_of_all = 1;
  for (const float sigma : in_tensor_order(sigmas)) {
    if (sigma <= 0) continue;
    const std::vector<float> taps = gaussian_taps(sigma);
    squares_of_all *= std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0F);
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
  const std::vector<uint32_t> line_voxels = each_once(scene.centerline);

  // One upload holds the three lists, and then the strokes.
  static_assert(std::is_trivially_copyable_v<Stroke> && alignof(Stroke) == sizeof(uint32_t));
  const size_t stroke_bytes = scene.strokes.size() * sizeof(Stroke);
  const Tensor words =
      upload_({static_cast<int64_t>(bricks.starts.size() + bricks.strokes.size() +
                                    line_voxels.size() + stroke_bytes / sizeof(uint32_t))},
              [&](uint32_t* next) {
                for (const auto* list : {&bricks.starts, &bricks.strokes, &line_voxels})
                  next = std::copy(list->begin(), list->end(), next);
                std::copy_n(reinterpret_cast<const char*>(scene.strokes.data()), stroke_bytes,
                            reinterpret_cast<char*>(next));
              });
  const auto* starts = reinterpret_cast<const uint32_t*>(words.raw());
  const uint32_t* listed = starts + bricks.starts.size();
  const uint32_t* line = listed + bricks.strokes.size();
  const auto* strokes = reinterpret_cast<const Stroke*>(line + line_voxels.size());

  Tensor image = Tensor::empty(size.shape(), DType::f32, device);
  auto* lumen = labels.lumen.data<uint8_t>();
  auto* centerline = labels.centerline.data<uint8_t>();
  const float* table = table_.data<float>();
  for_each({"phantom/body", 6 * size.voxels()}, device, {size.d, size.h, size.w},
           PaintBody{{scene.anatomy, table, scene.edge},
                     size,
                     scene.spacing,
                     strokes,
                     bricks.counts,
                     starts,
                     listed,
                     scene.least_labelled_radius,
                     scene.background.image.data<float>(),
                     scene.background.knee,
                     scene.background.gain,
                     image.data<float>(),
                     lumen,
                     centerline,
                     labels.cavity.defined() ? labels.cavity.data<uint8_t>() : nullptr});
  for_each({"phantom/centerline"}, device, {std::ssize(line_voxels)},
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
           AddArtifacts{scanner, scene.anatomy.cavity, table, size, scene.spacing,
                        image.data<float>(), lumen, centerline});
  return image;
}

}  // namespace dtunet::kernels
