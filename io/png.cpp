#include "io/png.hpp"

#include <new>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

#include "tensor/error.hpp"

namespace dtunet::io {

Bytes encode_png(const Picture& picture) {
  if (picture.width <= 0 || picture.height <= 0 ||
      std::ssize(picture.pixels) != int64_t{picture.width} * picture.height) {
    fail("{} pixels make no picture of {} x {}", picture.pixels.size(), picture.width,
         picture.height);
  }
  Bytes png;
  const auto append = [](void* bytes, void* piece, int count) {
    Bytes& all = *static_cast<Bytes*>(bytes);
    all.insert(all.end(), static_cast<std::byte*>(piece), static_cast<std::byte*>(piece) + count);
  };
  if (stbi_write_png_to_func(append, &png, picture.width, picture.height, sizeof(Colour),
                             picture.pixels.data(), 0) == 0) {
    throw std::bad_alloc();
  }
  return png;
}

}  // namespace dtunet::io
