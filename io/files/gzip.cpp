#include "io/files/gzip.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include <bzlib.h>
#include <libdeflate.h>
#include <zlib.h>

#include "io/files/deflate_runs.hpp"
#include "io/limits.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

constexpr int64_t kHighestRatio = 1032;  // Deflate spends at least 2 bits on 258 bytes.
constexpr int kFastestLevel = 1;
constexpr size_t kLeastRatioOfRuns = 32;  // Below this the bytes are no mask.

/// Deflate, with no name and no time, so that equal voxels give equal files.
constexpr std::array<uint8_t, 10> kHeader{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff};

[[noreturn]] void fail_as_damaged(const std::string& name) {
  fail("{}: is cut short or damaged: its compressed data or checksum is wrong; copy it again",
       name);
}

constexpr std::array<uint8_t, 2> kZlibHeader{0x78, 1};

/// A gzip stream ends with the length of its last member modulo 2^32. If that confirms the expected
/// length, one buffer will do. If not, there are several members or something is wrong. A zlib
/// stream has no length to confirm it with.
int64_t first_capacity(std::span<const std::byte> stream, int64_t expected_bytes) {
  const bool confirmed = stream.size() >= 4 &&
                         expected_bytes <= kHighestRatio * std::ssize(stream) &&
                         (!is_gzip(stream) || load<uint32_t>(stream.last(4).data()) ==
                                                  static_cast<uint32_t>(expected_bytes));
  return confirmed ? expected_bytes : std::min(expected_bytes, 4 * std::ssize(stream));
}

Bytes deflate_anything(std::span<const std::byte> bytes) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      libdeflate_alloc_compressor(kFastestLevel), libdeflate_free_compressor);
  if (!deflater) throw std::bad_alloc();
  Bytes result(libdeflate_deflate_compress_bound(deflater.get(), bytes.size()));
  result.resize(libdeflate_deflate_compress(deflater.get(), bytes.data(), bytes.size(),
                                            result.data(), result.size()));
  return result;
}

Bytes deflate_parts(std::span<const std::byte> head, std::span<const std::byte> body) {
  std::optional<Bytes> runs = deflate_runs({head, body}, body.size() / kLeastRatioOfRuns);
  return runs ? std::move(*runs) : deflate_anything(joined({head, body}));
}

/// More room, for a stream that has filled `buffer` up to `filled` and goes on.
Tensor grown(const Tensor& buffer, int64_t filled, int64_t expected_bytes,
             const std::string& name) {
  const int64_t most = expected_bytes + limits::kPaddingBytes;
  if (buffer.count() == most) {
    fail(
        "{}: is damaged: it holds far more than the {} bytes its header describes; export it again",
        name, expected_bytes);
  }
  Tensor larger = Tensor::empty({std::min(most, 4 * buffer.count())}, DType::u8);
  larger.slice(0, filled).copy_from(buffer.slice(0, filled));
  return larger;
}

}  // namespace

bool is_gzip(std::span<const std::byte> bytes) { return text_of(bytes).starts_with("\x1f\x8b"); }

// With zlib, since libdeflate cannot stop in the middle of a stream.
Bytes read_start(const std::filesystem::path& path, size_t count) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail("{}: cannot read: {}", path.native(), std::strerror(errno));
  Bytes bytes(count);
  const int filled = gzread(file.get(), bytes.data(), count);
  if (filled < 0) fail_as_damaged(path);
  bytes.resize(filled);
  return bytes;
}

Tensor inflate(std::span<const std::byte> stream, int64_t expected_bytes,
               const std::string& name_for_errors) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  Tensor buffer = Tensor::empty({first_capacity(stream, expected_bytes)}, DType::u8);
  int64_t filled = 0;
  for (bool more = true; more;) {
    const auto decompress =
        is_gzip(stream) ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
    size_t consumed = 0;
    size_t produced = 0;
    const libdeflate_result result =
        decompress(inflater.get(), stream.data(), stream.size(), buffer.data<uint8_t>() + filled,
                   buffer.count() - filled, &consumed, &produced);
    if (result == LIBDEFLATE_SUCCESS) {
      stream = stream.subspan(consumed);
      filled += static_cast<int64_t>(produced);
      more = is_gzip(stream);
    } else if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
      buffer = grown(buffer, filled, expected_bytes, name_for_errors);
    } else {
      fail_as_damaged(name_for_errors);
    }
  }
  return buffer.slice(0, filled);
}

Tensor bunzip2(std::span<const std::byte> stream, int64_t expected_bytes,
               const std::string& name_for_errors) {
  constexpr int64_t kMostAtOnce = 1 << 30;  // The library counts in 32 bits.
  Tensor buffer = Tensor::empty({std::min(expected_bytes, 4 * std::ssize(stream))}, DType::u8);
  int64_t filled = 0;
  do {
    bz_stream state{};
    if (BZ2_bzDecompressInit(&state, 0, 0) != BZ_OK) throw std::bad_alloc();
    const std::unique_ptr<bz_stream, decltype(&BZ2_bzDecompressEnd)> end(&state,
                                                                         BZ2_bzDecompressEnd);
    for (int status = BZ_OK; status != BZ_STREAM_END;) {
      if (filled == buffer.count()) buffer = grown(buffer, filled, expected_bytes, name_for_errors);
      const int64_t offered = std::min(kMostAtOnce, std::ssize(stream));
      const int64_t room = std::min(kMostAtOnce, buffer.count() - filled);
      state.next_in = const_cast<char*>(text_of(stream).data());  // It is only read.
      state.avail_in = offered;
      state.next_out = static_cast<char*>(buffer.raw()) + filled;
      state.avail_out = room;
      status = BZ2_bzDecompress(&state);
      stream = stream.subspan(offered - state.avail_in);
      filled += room - state.avail_out;
      const bool starved = status == BZ_OK && stream.empty() && state.avail_out > 0;
      if (status < 0 || starved) fail_as_damaged(name_for_errors);
    }
  } while (text_of(stream).starts_with("BZh"));
  return buffer.slice(0, filled);
}

Bytes gzip(std::span<const std::byte> head, std::span<const std::byte> body) {
  const uint32_t head_checksum = libdeflate_crc32(0, head.data(), head.size());
  const std::array<uint32_t, 2> trailer{libdeflate_crc32(head_checksum, body.data(), body.size()),
                                        static_cast<uint32_t>(head.size() + body.size())};
  return joined({std::as_bytes(std::span(kHeader)), deflate_parts(head, body),
                 std::as_bytes(std::span(trailer))});
}

Bytes zlib_stream(std::span<const std::byte> body) {
  const std::array trailer{__builtin_bswap32(libdeflate_adler32(1, body.data(), body.size()))};
  return joined({std::as_bytes(std::span(kZlibHeader)), deflate_parts({}, body),
                 std::as_bytes(std::span(trailer))});
}

}  // namespace dtunet::io
