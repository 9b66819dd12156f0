#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>

#include "io/files/bytes.hpp"

namespace dtunet::io {

/// The parts, one after another, as a raw deflate stream (RFC 1951) that codes nothing but runs of
/// equal bytes. A mask is little else, and finding runs goes at the speed of memory where a
/// general compressor hashes every byte. Gives up once the stream grows beyond `most_bytes`.
std::optional<Bytes> deflate_runs(std::initializer_list<std::span<const std::byte>> parts,
                                  size_t most_bytes);

}  // namespace dtunet::io
