#include "io/dicom/series.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "tensor/error.hpp"

namespace dtunet::io::dicom {
namespace {

bool share_a_volume(const Image& a, const Image& b) {
  const auto kind = [](const Image& image) {
    return std::tie(image.series, image.echo, image.is_phase, image.columns, image.rows);
  };
  return kind(a) == kind(b) && (a.across - b.across).norm() < 1e-3 &&
         (a.down - b.down).norm() < 1e-3 && a.spacing.head<2>().isApprox(b.spacing.head<2>(), 1e-3);
}

int slices_of(const Series& series) {
  int slices = 0;
  for (const Image& image : series.images) slices += image.frames;
  return slices;
}

/// Without the series' description, which is free text and may name the patient.
std::string described(const Series& series) {
  constexpr const char* kKinds[] = {"", "CT, ", "MR, ", "neither CT nor MR, "};
  const Image& first = series.images.front();
  return fmt::format("{} ({}{} x {} x {} voxels of {:.2g} x {:.2g} x {:.2g} mm)", series.number,
                     kKinds[static_cast<int>(first.modality)], first.columns, first.rows,
                     slices_of(series), first.spacing.x(), first.spacing.y(), first.spacing.z());
}

}  // namespace

std::vector<Series> series_among(const std::vector<Image>& images) {
  std::vector<Series> all;
  for (const Image& image : images) {
    if (!image.is_readable) continue;
    const auto own = std::ranges::find_if(
        all, [&](const Series& series) { return share_a_volume(series.images.front(), image); });
    (own != all.end() ? *own : all.emplace_back()).images.push_back(image);
  }
  std::erase_if(all, [](const Series& series) { return slices_of(series) < 2; });
  const auto number_of = [](const Series& series) { return series.images.front().series; };
  std::ranges::stable_sort(all, {}, [](const Series& series) {
    const Image& first = series.images.front();
    return std::tuple(first.series, first.echo, first.is_phase, -slices_of(series));
  });
  for (auto series = all.begin(); series != all.end(); ++series) {
    const int64_t number = number_of(*series);
    series->number = std::to_string(std::max<int64_t>(number, 0));
    if (std::ranges::count(all, number, number_of) > 1)
      series->number +=
          fmt::format(".{}", std::ranges::count(all.begin(), series + 1, number, number_of));
  }
  return all;
}

Series choose(const std::vector<Series>& all, const std::string& number) {
  if (all.empty()) fail("holds no DICOM volume; name the folder with all the slices of the scan");
  if (number.empty() && all.size() == 1) return all.front();
  if (const auto found = std::ranges::find(all, number, &Series::number); found != all.end())
    return *found;
  std::vector<std::string> lines(all.size());
  std::ranges::transform(all, lines.begin(), described);
  fail("holds {}the series {}; choose one with --series NUMBER",
       number.empty() ? "" : "no series of that number, but ", fmt::join(lines, ", "));
}

}  // namespace dtunet::io::dicom
