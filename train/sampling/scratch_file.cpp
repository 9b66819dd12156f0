#include "train/sampling/scratch_file.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tensor/error.hpp"

namespace dtunet::train {

ScratchFile::ScratchFile(const std::filesystem::path& folder) {
  std::error_code error;
  folder_ = folder.empty() ? std::filesystem::temp_directory_path(error) : folder;
  std::filesystem::create_directories(folder_, error);
  std::string name = folder_ / ".dtunet-cases-XXXXXX";
  file_ = mkostemp(name.data(), O_CLOEXEC);
  if (file_ < 0) {
    fail("{}: cannot create a file for the preprocessed cases: {}; choose another folder",
         folder_.native(), std::strerror(errno));
  }
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() {
  for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
  close(file_);
}

const void* ScratchFile::keep(const Tensor& tensor) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t bytes = (tensor.bytes() + page - 1) / page * page;
  const auto give_up = [&](int error) {
    fail(
        "{}: cannot keep {} MiB of preprocessed cases there: {}; free some space, or choose "
        "another folder",
        folder_.native(), ((size_ + bytes) >> 20) + 1, std::strerror(error));
  };
  // Writing to a mapped page that the disk has no room for would raise SIGBUS.
  if (const int error = posix_fallocate(file_, size_, bytes); error != 0) give_up(error);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, size_);
  if (start == MAP_FAILED) give_up(errno);
  mappings_.emplace_back(static_cast<std::byte*>(start), bytes);
  size_ += bytes;
  return std::memcpy(start, tensor.raw(), tensor.bytes());
}

}  // namespace dtunet::train
