#include "io/files/gzip.hpp"

#include <random>

#include <gmock/gmock.h>

#include "io/files/deflate_runs.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

void expect_zlib_reads(const std::string& head, const std::string& body) {
  const std::string stream(text_of(gzip(bytes_of(head), bytes_of(body))));
  EXPECT_TRUE(test::zlib_gunzip(stream) == head + body);
}

TEST(Gzip, RunsOfEveryLengthAndByte) {
  std::string body;
  for (int length = 1; length <= 800; ++length) body.append(length, static_cast<char>(length));
  // Ends at every bit of the last byte.
  for (int extra = 0; extra < 16; ++extra) {
    body += static_cast<char>(100 + extra);
    ASSERT_TRUE(deflate_runs({bytes_of(body)}, body.size() / 50));
    expect_zlib_reads("head\1\1\1\1", body);
  }
}

TEST(Gzip, NoiseDoesNotGrow) {
  std::mt19937 random(1);
  std::string body(100'000, '\0');
  for (char& byte : body) byte = static_cast<char>(random());
  expect_zlib_reads("head", body);
  EXPECT_LT(gzip(bytes_of("head"), bytes_of(body)).size(), body.size() + 200);
}

}  // namespace
}  // namespace dtunet::io
