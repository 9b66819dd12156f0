#include "io/files/bytes.hpp"

#include <bit>
#include <cerrno>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensor/error.hpp"

namespace dtunet::io {

static_assert(std::endian::native == std::endian::little, "the file formats assume it");

Bytes joined(std::initializer_list<std::span<const std::byte>> parts) {
  size_t size = 0;
  for (const auto& part : parts) size += part.size();
  Bytes bytes;
  bytes.reserve(size);
  for (const auto& part : parts) bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

std::string base64(std::span<const std::byte> bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<const char*, 6, 8>>;
  const std::string_view text = text_of(bytes);
  std::string digits(Digits(text.data()), Digits(text.data() + text.size()));
  return digits.append((4 - digits.size() % 4) % 4, '=');
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const std::string& name = path.native();
  struct stat facts{};
  if (stat(name.c_str(), &facts) != 0) fail("{}: cannot read: {}", name, std::strerror(errno));
  if (S_ISDIR(facts.st_mode)) fail("{}: is a folder; name a file", name);
  if (!S_ISREG(facts.st_mode)) fail("{}: is a pipe or a device; save it to a file first", name);
  if (facts.st_size == 0) fail("{}: the file is empty; copy or export it again", name);

  const int file = open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail("{}: cannot read: {}", name, std::strerror(errno));
  void* start = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  close(file);
  if (start == MAP_FAILED) fail("{}: cannot read: {}", name, std::strerror(error));
  bytes_ = {static_cast<std::byte*>(start), static_cast<size_t>(facts.st_size)};
}

MappedFile::~MappedFile() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace dtunet::io
