#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "io/files/bytes.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::io {

bool is_gzip(std::span<const std::byte> bytes);

/// The first `count` bytes of a file, decompressed if it is gzip; fewer if it ends before.
Bytes read_start(const std::filesystem::path& path, size_t count);

/// A zlib stream or all members of a gzip stream, checksums verified, as a u8 tensor. It may be
/// shorter or a little longer than `expected_bytes`, and memory goes only to bytes that the stream
/// shows it holds.
Tensor inflate(std::span<const std::byte> stream, int64_t expected_bytes,
               const std::string& name_for_errors);

/// The same for bzip2.
Tensor bunzip2(std::span<const std::byte> stream, int64_t expected_bytes,
               const std::string& name_for_errors);

/// `head` and then `body` in one member, because some readers stop after the first.
Bytes gzip(std::span<const std::byte> head, std::span<const std::byte> body);

/// The same compression in zlib's wrapper, which MetaImage uses.
Bytes zlib_stream(std::span<const std::byte> body);

}  // namespace dtunet::io
