#include "io/files/deflate_runs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace dtunet::io {
namespace {

// Deflate's symbols: 256 bytes, the end of a block, and 29 classes of lengths to repeat.
constexpr int kEndOfBlock = 256;
constexpr int kLongestRepeatSymbol = 285;
constexpr int kSymbols = 286;
constexpr size_t kShortestRepeat = 3;
constexpr size_t kLongestRepeat = 258;

/// A complete Huffman code shaped for masks, so that no pass has to count symbols.
constexpr int code_length(int symbol) {
  if (symbol == kLongestRepeatSymbol) return 1;
  if (symbol > kEndOfBlock) return 7;
  if (symbol <= 1) return 4;
  return symbol <= 66 ? 10 : 11;
}

/// Huffman codes go out highest bit first, all else lowest bit first.
constexpr uint32_t reversed(uint32_t code, int length) {
  uint32_t result = 0;
  for (int bit = 0; bit < length; ++bit) result = result << 1 | (code >> bit & 1);
  return result;
}

/// Codes count upwards in order of length, then of symbol.
constexpr std::array<uint32_t, kSymbols> kCodes = [] {
  std::array<uint32_t, kSymbols> codes{};
  uint32_t next = 0;
  for (int length = 1; length < 16; ++length, next <<= 1) {
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      if (code_length(symbol) == length) codes[symbol] = reversed(next++, length);
    }
  }
  return codes;
}();

/// One block, which is also the last.
class Block {
 public:
  Block() {
    put(1, 1);               // The last block,
    put(2, 2);               // with its own codes
    put(kSymbols - 257, 5);  // for all symbols
    put(2 - 1, 5);           // and two distances.
    // Code lengths are themselves coded: here three shorthands go unused and 0 to 15 take 4 bits.
    put(19 - 4, 4);
    for (int i = 0; i < 19; ++i) put(i < 3 ? 0 : 4, 3);
    for (int symbol = 0; symbol < kSymbols; ++symbol) put(reversed(code_length(symbol), 4), 4);
    for (int distance = 0; distance < 2; ++distance) put(reversed(1, 4), 4);
  }

  void add_run(std::byte value, size_t count) {
    put_symbol(static_cast<int>(value));
    size_t left = count - 1;
    while (left >= kShortestRepeat) {
      const size_t length = std::min(left, kLongestRepeat);
      put_repeat(length);
      left -= length;
    }
    for (; left > 0; --left) put_symbol(static_cast<int>(value));
  }

  size_t size() const { return bytes_.size(); }

  Bytes finish() && {
    put_symbol(kEndOfBlock);
    put(0, 7);
    return std::move(bytes_);
  }

 private:
  void put(uint32_t bits, int count) {
    pending_ |= bits << pending_count_;
    for (pending_count_ += count; pending_count_ >= 8; pending_count_ -= 8, pending_ >>= 8) {
      bytes_.push_back(static_cast<std::byte>(pending_));
    }
  }

  void put_symbol(int symbol) { put(kCodes[symbol], code_length(symbol)); }

  void put_repeat(size_t length) {
    if (length == kLongestRepeat) {
      put_symbol(kLongestRepeatSymbol);
    } else {
      // Like a float: the symbol holds the leading three bits and their place, the rest follow.
      const auto excess = static_cast<uint32_t>(length - kShortestRepeat);
      const int extra_bits = std::max(0, std::bit_width(excess) - 3);
      put_symbol(kEndOfBlock + 1 + 4 * extra_bits + static_cast<int>(excess >> extra_bits));
      put(excess & ((1U << extra_bits) - 1), extra_bits);
    }
    put(0, 1);  // From one byte back.
  }

  Bytes bytes_;
  uint32_t pending_ = 0;
  int pending_count_ = 0;
};

size_t leading_run(std::span<const std::byte> bytes) {
  const uint64_t pattern = static_cast<uint64_t>(bytes[0]) * 0x0101010101010101;
  size_t count = 0;
  while (count + 8 <= bytes.size() && load<uint64_t>(&bytes[count]) == pattern) count += 8;
  while (count < bytes.size() && bytes[count] == bytes[0]) ++count;
  return count;
}

}  // namespace

std::optional<Bytes> deflate_runs(std::initializer_list<std::span<const std::byte>> parts,
                                  size_t most_bytes) {
  Block block;
  for (std::span<const std::byte> rest : parts) {
    while (!rest.empty()) {
      const size_t count = leading_run(rest);
      block.add_run(rest[0], count);
      if (block.size() > most_bytes) return std::nullopt;
      rest = rest.subspan(count);
    }
  }
  return std::move(block).finish();
}

}  // namespace dtunet::io
