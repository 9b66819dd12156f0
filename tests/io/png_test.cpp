#include "io/png.hpp"

#include <gmock/gmock.h>
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#include <stb/stb_image.h>

#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

TEST(Png, DecodesToItsPixels) {
  const Picture picture{
      3, 2, {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {255, 0, 0}, {0, 255, 0}, {0, 0, 9}}};
  const Bytes png = encode_png(picture);
  int width = 0;
  int height = 0;
  int channels = 0;
  stbi_uc* pixels = stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(png.data()), png.size(),
                                          &width, &height, &channels, 0);
  ASSERT_THAT((std::array{width, height, channels}), testing::ElementsAre(3, 2, 3));
  EXPECT_EQ(std::memcmp(pixels, picture.pixels.data(), 18), 0);
  stbi_image_free(pixels);
}

TEST(Png, RefusesTooFewPixels) {
  EXPECT_THAT(test::error_of([] { encode_png({2, 2, {Colour{}}}); }), testing::HasSubstr("2 x 2"));
}

}  // namespace
}  // namespace dtunet::io
