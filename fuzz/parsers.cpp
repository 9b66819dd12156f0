#include "fuzz/parsers.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "io/centerlines/centerlines.hpp"
#include "io/centerlines/facts.hpp"
#include "io/safetensors.hpp"
#include "io/volume/label_table.hpp"
#include "io/volume/volume.hpp"
#include "io/volume/volume_header.hpp"
#include "models/settings.hpp"
#include "train/checkpoint.hpp"
#include "train/data/dataset_json.hpp"
#include "train/recipe/recipe.hpp"

namespace dtunet::fuzz {
namespace {

using Path = std::filesystem::path;

const io::Grid kGrid{{3, 2, 2}, {{{{0.5, 0, 0, -1}, {0, 0.75, 0, 2}, {0, 0, 2, 3}}}}};

/// An Error here is no refusal of the input, so it must not reach the caller.
template <class Check>
void expect(Check holds) noexcept {  // NOLINT(bugprone-exception-escape): it ends the run
  if (!holds()) std::abort();
}

Path copy_of(const Path& path, const char* ending) { return path.parent_path() / "copy" += ending; }

io::Bytes bytes_of(const std::string& text) { return io::joined({io::bytes_of(text)}); }

void read_volume(const Path& path) {
  const Path detached = path.parent_path() / "input.img";
  for (const Path& file : io::read_volume_header(path).data_files) {
    // A made-up name could lead to any file on the machine.
    if (file != path && file != detached) return;
    if (file == detached) save(detached, bytes_of("1 2 3\n4 5 6\n" + std::string(36, '7')));
  }
  const io::Volume volume = io::read_volume(path);
  expect([&] {
    const Path copy = copy_of(path, ".nii");
    save(copy, io::encode_volume(copy, volume.voxels, volume));
    return io::read_volume(copy).grid.size == volume.grid.size;
  });
}

io::Bytes write_volume(const Path& path) {
  const Tensor voxels = Tensor::zeros(kGrid.shape(), DType::f32);
  return io::encode_volume(path, voxels, io::make_volume(voxels, kGrid));
}

/// The header of a NIfTI pair differs from a single file's in its magic and its voxels' offset.
io::Bytes write_pair_header(const Path& path) {
  constexpr size_t kOffsetAt = 108;
  constexpr size_t kMagicAt = 344;
  io::Bytes header = write_volume(copy_of(path, ".nii"));
  header.resize(kMagicAt + 4);
  header[kMagicAt + 1] = std::byte{'i'};
  std::fill_n(&header[kOffsetAt], sizeof(float), std::byte{0});
  return header;
}

void read_lines(const Path& path) {
  const std::vector<io::Polyline> lines = io::read_centerlines(path).lines;
  expect([&] {
    const Path copy = copy_of(path, ".swc");
    save(copy, io::encode_centerlines(copy, lines));
    const io::LineFacts before(lines);
    const io::LineFacts after(io::read_centerlines(copy).lines);
    return after.points == before.points && after.components == before.components &&
           after.loops == before.loops;
  });
}

io::Bytes write_lines(const Path& path) {
  return io::encode_centerlines(
      path, {{{{1, 2, 3}, {2.5, 2, 3}, {4, 2, 3}}, {1.5, 1, 1}}, {{{2.5, 2, 3}, {2, 4, 3.5}}}});
}

void read_tensors(const Path& path) {
  const io::TensorFile file = io::read_safetensors(path);
  expect([&] {
    const io::Bytes bytes = io::encode_safetensors(file);
    return io::encode_safetensors(io::parse_safetensors(bytes, "copy")) == bytes;
  });
}

io::Bytes write_tensors(const Path& /*path*/) {
  return io::encode_safetensors(
      {{{"a", Tensor::zeros({2, 3}, DType::f16)}, {"b", Tensor::zeros({}, DType::i64)}},
       {{"key", "value"}}});
}

void read_settings(const Path& path) {
  using models::Settings;
  const auto settings = Settings::from_json(std::string(io::text_of(io::MappedFile(path).bytes())));
  expect([&] { return Settings::from_json(settings.to_json()) == settings; });
}

io::Bytes write_settings(const Path& /*path*/) {
  return bytes_of(models::Settings::defaults(models::Modality::mr).to_json());
}

void read_recipe(const Path& path) {
  using train::Recipe;
  const Recipe recipe = Recipe::with(train::read_recipe(path));
  expect([&] { return Recipe::from_json(recipe.to_json()).settings() == recipe.settings(); });
}

io::Bytes write_recipe(const Path& /*path*/) {
  return bytes_of(train::Recipe::with(train::read_recipe("cascade")).to_json());
}

void read_checkpoint(const Path& path) {
  const train::Checkpoint checkpoint = train::read_checkpoint(path);
  expect([&] {
    // What a resumed run asks of its history.
    const train::History& history = checkpoint.history;
    history.best(checkpoint.recipe);
    history.median_seconds(checkpoint.recipe);
    const Path copy = copy_of(path, ".checkpoint");
    save(copy, train::encode_checkpoint(checkpoint));
    return train::read_checkpoint(copy).history.to_csv() == history.to_csv();
  });
}

io::Bytes write_checkpoint(const Path& /*path*/) {
  const layers::StateDict tensors{{"a", Tensor::zeros({2}, DType::f32)}};
  return train::encode_checkpoint(
      {.recipe = train::Recipe::with(train::read_recipe("cascade")),
       .cases = {{"one", true, 1, 2}},
       .model = {models::Settings::defaults(models::Modality::mr), tensors},
       .optimizer = tensors,
       .history = {{0.5, 0.25}, {1, 2}, {{2, {"one"}, {{0.5, 0.75}}}}},
       .processors = {1, 2}});
}

constexpr Parser kParsers[] = {
    {"nii", read_volume, write_volume},
    {"nii.gz", read_volume, write_volume},
    {"hdr", read_volume, write_pair_header},
    {"nrrd", read_volume, write_volume},
    {"mha", read_volume, write_volume},
    {"swc", read_lines, write_lines},
    {"vtp", read_lines, write_lines},
    {"mrk.json", read_lines, write_lines},
    {"csv", read_lines, write_lines},
    {"fcsv", read_lines},
    {"tre", read_lines},
    {"safetensors", read_tensors, write_tensors},
    {"checkpoint", read_checkpoint, write_checkpoint},
    {"settings.json", read_settings, write_settings},
    {"recipe.json", read_recipe, write_recipe},
    {"dataset.json", [](const Path& path) { train::read_description(path); }},
    {"splits.json", [](const Path& path) { train::read_splits(path); }},
    {"labels.tsv", [](const Path& path) { io::read_label_table(path); }}};

}  // namespace

std::span<const Parser> parsers() { return kParsers; }

void save(const Path& path, std::span<const std::byte> bytes) {
  std::ofstream(path, std::ios::binary) << io::text_of(bytes);
}

}  // namespace dtunet::fuzz
