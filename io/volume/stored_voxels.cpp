#include "io/volume/stored_voxels.hpp"

#include <algorithm>

#include "io/files/gzip.hpp"
#include "io/limits.hpp"
#include "io/volume/text_voxels.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

/// The system grants more memory than it has, and kills the process that then touches it.
void expect_memory(int64_t bytes, const Grid& grid, const std::string& name) {
  if (const int64_t available = Device::cpu().available_bytes(); bytes > available) {
    fail(
        "{}: its header describes {} x {} x {} voxels, which need {} MiB of memory where {} are "
        "free; crop the scan, or export it again if that size is wrong",
        name, grid.size[0], grid.size[1], grid.size[2], bytes >> 20, available >> 20);
  }
}

void expect_bytes(std::span<const std::byte> contents, int64_t described, const std::string& name) {
  if (std::ssize(contents) < described) {
    fail(
        "{}: is cut short or damaged: its header describes {} bytes and it holds {}; copy it again",
        name, described, contents.size());
  }
}

/// What lies before compressed voxels is decompressed with them.
int64_t skipped_in_memory(const VolumeHeader& header, const std::string& name) {
  if (header.encoding != Encoding::gzip && header.encoding != Encoding::bzip2) return 0;
  if (header.decoded_skip > limits::kSkippedCompressedBytes / std::ssize(header.data_files)) {
    fail("{}: its header skips more than {} bytes of compressed data; export it again", name,
         limits::kSkippedCompressedBytes);
  }
  return std::max<int64_t>(header.decoded_skip, 0);
}

/// Where the encoded data begin.
int64_t data_offset(std::span<const std::byte> contents, const VolumeHeader& header,
                    const std::string& name) {
  int64_t offset = header.byte_skip;
  expect_bytes(contents, offset + 1, name);
  for (int64_t line = 0; line < header.line_skip; ++line) {
    offset =
        static_cast<int64_t>(std::min(text_of(contents).find('\n', offset), contents.size())) + 1;
    expect_bytes(contents, offset + 1, name);
  }
  return offset;
}

Tensor merged_layers(std::span<const std::byte> layered, const VolumeHeader& header) {
  const int64_t count = element_count(header.grid.shape());
  const int64_t stride = header.layer_stride;
  Tensor merged = Tensor::empty({count * bytes_per_voxel(header.format.type)}, DType::u8);
  with_type(header.format.type, [&]<class T>(T zero) {
    T* values = static_cast<T*>(merged.raw());
    std::fill_n(values, count, zero);
    const std::byte* next = layered.data();
    for (int64_t run = 0; run < count; run += stride) {
      for (int64_t layer = 0; layer < header.layers; ++layer) {
        for (int64_t i = run; i < run + stride; ++i, next += sizeof(T)) {
          if (values[i] == zero) std::memcpy(values + i, next, sizeof(T));
        }
      }
    }
  });
  return merged;
}

}  // namespace

StoredVoxels::StoredVoxels(const fs::path& path, const VolumeHeader& header,
                           int64_t result_bytes_per_voxel) {
  if (header.voxels.defined()) {
    hold(header.voxels);
    return;
  }
  const int64_t voxels = element_count(header.grid.shape());
  const int64_t values = voxels * header.layers;
  const int64_t stored_bytes = values * bytes_per_voxel(header.format.type);
  const int64_t shares = std::ssize(header.data_files);
  if (values % shares != 0) {
    fail("{}: its {} data files cannot hold equal shares of {} values; correct the list",
         path.native(), shares, values);
  }
  const bool stays_mapped = header.encoding == Encoding::raw && shares == 1 && header.layers == 1;
  const int64_t held_bytes = stays_mapped ? 0 : stored_bytes + skipped_in_memory(header, path);
  expect_memory(voxels * result_bytes_per_voxel + held_bytes, header.grid, path);

  const auto load_share = [&](const fs::path& file) {
    if (file == path) return load(file, header, values / shares);
    about(path.native(), [&] { load(file, header, values / shares); });
  };
  load_share(header.data_files[0]);
  if (shares > 1) {
    const Tensor all = Tensor::empty({stored_bytes}, DType::u8);
    for (int64_t i = 0; i < shares; ++i) {
      if (i > 0) load_share(header.data_files[i]);
      std::ranges::copy(bytes_, bytes_in(all).begin() + i * std::ssize(bytes_));
    }
    hold(all);
  }
  if (header.layers > 1) hold(merged_layers(bytes_, header));
}

void StoredVoxels::load(const fs::path& file, const VolumeHeader& header, int64_t count) {
  const std::string& name = file.native();
  const std::span<const std::byte> contents = file_.emplace(file).bytes();
  const int64_t offset = data_offset(contents, header, name);
  const int64_t wanted = count * bytes_per_voxel(header.format.type);
  const int64_t skip = std::max<int64_t>(header.decoded_skip, 0);
  bytes_ = contents.subspan(offset);

  if (header.encoding == Encoding::text || header.encoding == Encoding::hex) {
    expect_bytes(bytes_, skip, name);
    const std::string_view text = text_of(bytes_.subspan(skip));
    const int64_t line = 1 + std::ranges::count(text_of(contents.first(offset + skip)), '\n');
    return hold(about(name, [&] {
      return header.encoding == Encoding::hex
                 ? parse_hex_voxels(text, wanted, line)
                 : parse_text_voxels(text, header.format.type, count, line);
    }));
  }
  if (header.encoding == Encoding::gzip) hold(inflate(bytes_, skip + wanted, name));
  if (header.encoding == Encoding::bzip2) hold(bunzip2(bytes_, skip + wanted, name));
  expect_bytes(bytes_, skip + wanted, name);
  // A wrong size or type would otherwise read as a scrambled volume.
  if (header.decoded_skip == 0 && std::ssize(bytes_) > wanted + limits::kPaddingBytes) {
    fail("{}: holds {} bytes of voxels, and its header describes {}; correct the size or the type",
         name, bytes_.size(), wanted);
  }
  bytes_ = header.decoded_skip == VolumeHeader::kAtEnd ? bytes_.last(wanted)
                                                       : bytes_.subspan(skip, wanted);
}

void StoredVoxels::hold(const Tensor& bytes) {
  buffer_ = bytes;
  bytes_ = bytes_in(buffer_);
}

std::string layers_warning(const fs::path& path) {
  return path.native() +
         ": its layers are merged; where segments overlap, the first layer's label is kept";
}

}  // namespace dtunet::io
