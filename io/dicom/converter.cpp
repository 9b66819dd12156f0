#include "io/dicom/converter.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "io/dicom/log.hpp"
#include "io/volume/nifti_header.hpp"
#include "io/volume/volume_names.hpp"
#include "tensor/error.hpp"

namespace dtunet::io::dicom {
namespace {

namespace fs = std::filesystem;

/// Copies of a file count once.
std::vector<Slice> places_of(const std::vector<Image>& images) {
  std::vector<Slice> slices;
  for (const Image& image : images) {
    for (const Vector& position : image.positions) {
      const Slice slice{position, image.frames == 1 ? image.number : 0, {}, nullptr};
      const auto is_copy = [&](const Slice& other) {
        return other.number == slice.number && other.position == position;
      };
      if (std::ranges::none_of(slices, is_copy)) slices.push_back(slice);
    }
  }
  return slices;
}

/// dcm2niix stacks by instance number, and does not always notice where that is not the order in
/// space. So it gets runs of single slices in which both orders agree. Most series are one run.
std::vector<std::vector<Image>> runs_of(std::vector<Image> images, const Vector& normal) {
  if (!std::ranges::all_of(images, &Image::is_placed)) return {images};
  std::ranges::stable_sort(images, {},
                           [&](const Image& image) { return image.positions[0].dot(normal); });
  std::vector<std::vector<Image>> runs{{images.front()}};
  int direction = 0;
  for (size_t i = 1; i < images.size(); ++i) {
    if (images[i].positions != images[i - 1].positions) {
      const int turn =
          (images[i].number > images[i - 1].number) - (images[i].number < images[i - 1].number);
      const bool goes_on = turn != 0 && turn != -direction;
      if (!goes_on) runs.emplace_back();
      direction = goes_on ? turn : 0;
    }
    runs.back().push_back(images[i]);
  }
  return runs;
}

void expect_one_scan(size_t scans, const Image& image) {
  if (scans > 1) {
    fail("holds {} scans with the series number {}; name a folder that holds one of them", scans,
         image.series);
  }
}

Vector column_of(const Affine& affine, int column) {
  return {affine.rows[0][column], affine.rows[1][column], affine.rows[2][column]};
}

}  // namespace

Converter::Converter(const std::vector<fs::path>& files) : files_(files), images_(files.size()) {
  // Links with plain names, since dcm2niix has limits on a path's length and letters.
  for (size_t i = 0; i < files.size(); ++i) {
    images_[i].file = i;
    std::error_code error;
    fs::create_symlink(fs::absolute(files[i]), folder_.path() / std::to_string(i), error);
    if (error) fail_to_write(folder_.path(), error.value());
  }
  survey();
  if (std::ranges::none_of(images_, &Image::is_packed)) return;
  for (const Image& image : images_) {
    if (image.is_packed) unpack(image);
  }
  survey();
}

Converter::Run Converter::run(const std::vector<Image>& images, bool with_pixels,
                              const char* verbosity) {
  const std::string output = fmt::format("run{}", runs_++);
  std::error_code error;
  fs::create_directory(folder_.path() / output, error);
  std::ofstream list(folder_.path() / "files.txt");
  for (const Image& image : images) list << std::to_string(image.file) << '\n';
  if (error || !list.flush()) fail_to_write(folder_.path(), error ? error.value() : errno);

  // No settings from the home folder; axes as stored; Philips' values as a viewer shows them.
  const std::pair<const char*, std::string> options[] = {
      {"-g", "i"},  {"-x", "i"},   {"-y", "n"},       {"-p", "n"},
      {"-z", "n"},  {"-s", "y"},   {"-v", verbosity}, {"-b", with_pixels ? "y" : "o"},
      {"-ba", "n"}, {"-f", "%s_"}, {"-o", output}};
  std::vector<std::string> command{"dcm2niix"};
  for (const auto& [name, value] : options) command.insert(command.end(), {name, value});
  command.emplace_back("./files.txt");
  const auto [status, log] = folder_.run(command, "dcm2niix");
  std::vector<fs::path> sidecars = entries_of(folder_.path() / output, error);
  std::erase_if(sidecars, [](const fs::path& path) { return path.extension() != ".json"; });
  return {status, log, sidecars};
}

void Converter::survey() {
  const Run found = run(images_, false);
  std::map<int64_t, Sidecar> by_series;
  for (const fs::path& path : found.sidecars)
    by_series.emplace(std::strtoll(path.filename().c_str(), nullptr, 10), read_sidecar(path));
  for (Image& image : images_in_log(found.log)) {
    if (const auto sidecar = by_series.find(image.series); sidecar != by_series.end()) {
      // Every DICOM file has a modality, but dcm2niix names only some.
      const bool is_named = sidecar->second.modality != StatedModality::nothing;
      image.modality = is_named ? sidecar->second.modality : StatedModality::other;
      image.study = sidecar->second.study;
    }
    if (image.frames > 1 && image.positions.size() == 1) {  // Later releases list frames only so.
      for (const Image& in_full : images_in_log(run({image}, false, "2").log))
        image.positions = in_full.positions;
    }
    images_.at(image.file) = image;
  }
}

void Converter::unpack(const Image& image) {
  const std::string name = std::to_string(image.file);
  if (folder_.run({"gdcmconv", "--raw", name, "unpacked"}, "libgdcm-tools").status != 0) return;
  std::error_code left_packed;
  fs::rename(folder_.path() / "unpacked", folder_.path() / name, left_packed);
}

void Converter::fail_to_read(const Image& image) const {
  fail("dcm2niix cannot read {}, so slices are missing; copy or export it again",
       files_[image.file].filename().native());
}

void Converter::add_slices(const std::vector<Image>& images, Stack& stack) {
  Stack own = stack;
  own.slices = images.front().is_placed() ? places_of(images) : std::vector<Slice>();
  const int frames = images.front().frames;
  const int64_t places = std::ssize(own.slices);
  if (places > 1 && places < frames) fail_for_repeated_slices();
  if (frames > 1 && places != frames) own.slices.clear();
  sort(own);

  const Run made = run(images, true);
  expect_one_scan(made.sidecars.size(), images.front());
  const fs::path nifti =
      made.sidecars.empty() ? "" : fs::path(made.sidecars.front()).replace_extension(".nii");
  if (std::error_code absent; made.status != 0 || !fs::exists(nifti, absent)) {
    fail(
        "dcm2niix cannot convert it: slices are damaged or missing, or {} is full; export it again",
        folder_.path().parent_path().native());
  }
  const VolumeHeader header = read_nifti_header(nifti);
  const auto [columns, rows, count] = header.grid.size;
  const Affine& affine = header.grid.to_world;
  if (own.slices.empty()) {  // All that is known of their places is what dcm2niix made of them.
    own.across = stack.across = column_of(affine, 0);
    own.down = stack.down = column_of(affine, 1);
    for (int64_t k = 0; k < count; ++k)
      own.slices.push_back({column_of(affine, 3) + k * column_of(affine, 2), 0, {}, nullptr});
  } else if (column_of(affine, 2).dot(own.normal()) < 0) {
    std::ranges::reverse(own.slices);
  }
  if (columns != own.columns || rows != own.rows || count != std::ssize(own.slices)) {
    fail("dcm2niix stacks {} of its {} slices, so some would be missing; export it again", count,
         own.slices.size());
  }
  const std::byte* pixels = pixels_.emplace_back(nifti, header, sizeof(float)).bytes().data();
  for (const Slice& slice : own.slices) {
    stack.slices.push_back({slice.position, slice.number, header.format, pixels});
    pixels += columns * rows * bytes_per_voxel(header.format.type);
  }
}

Stack Converter::stack(const std::vector<Image>& series) {
  const Image& first = series.front();
  // A gap would not give away a damaged slice at either end.
  for (const Image& image : images_) {
    const bool is_beside = files_[image.file].parent_path() == files_[first.file].parent_path();
    if (!image.is_readable && (image.series == first.series || (image.series < 0 && is_beside)))
      fail_to_read(image);
  }
  Stack stack{first.columns,
              first.rows,
              first.across * first.spacing.x(),
              first.down * first.spacing.y(),
              {}};
  std::vector<Image> singles;
  for (const Image& image : series) {
    if (image.frames == 1) {
      singles.push_back(image);
    } else {
      add_slices({image}, stack);  // Together, dcm2niix would take slabs for a time series.
    }
  }
  if (!singles.empty()) {
    Stack planned = stack;
    std::ranges::copy(places_of(singles), std::back_inserter(planned.slices));
    sort(planned);
    if (first.is_placed()) check(planned);  // before dcm2niix fails without a reason
    const std::vector<std::vector<Image>> runs = runs_of(singles, stack.normal());
    if (runs.size() > 1) expect_one_scan(run(singles, false).sidecars.size(), first);
    for (const std::vector<Image>& images : runs) add_slices(images, stack);
  }
  sort(stack);
  check(stack);
  return stack;
}

}  // namespace dtunet::io::dicom
