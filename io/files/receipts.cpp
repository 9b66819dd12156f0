#include "io/files/receipts.hpp"

#include <array>
#include <fstream>
#include <sstream>

#include <sys/xattr.h>

#include "io/files/bytes.hpp"
#include "io/files/checksum.hpp"
#include "io/volume/volume_header.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAttribute = "user.dtunet";

bool overwrites = false;

bool holds_bytes(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent) && fs::file_size(path, absent) > 0;
}

std::string receipt_of(const fs::path& file) {
  std::array<char, 64> text{};
  if (getxattr(file.c_str(), kAttribute, text.data(), text.size() - 1) < 0)
    std::ifstream(receipt_file(file)).read(text.data(), text.size() - 1);
  return text.data();
}

}  // namespace

Origin Origin::of_file(const fs::path& path) {
  std::error_code absent;
  const uint32_t place = checksum_of(bytes_of(fs::weakly_canonical(path, absent).native()));
  if (!holds_bytes(path)) return {place, place};
  uint32_t contents = checksum_of(MappedFile(path).bytes());
  for (const fs::path& file : companion_files(path)) {
    if (holds_bytes(file)) contents = checksum_of(MappedFile(file).bytes(), contents);
  }
  return {contents, place};
}

std::string receipt_for(std::span<const std::byte> bytes, Origin origin) {
  return fmt::format("{:08x} {:08x} {:08x}", checksum_of(bytes), origin.contents, origin.place);
}

bool attach_receipt(const fs::path& file, const std::string& receipt) {
  return setxattr(file.c_str(), kAttribute, receipt.data(), receipt.size(), 0) == 0;
}

fs::path receipt_file(const fs::path& file) {
  return file.parent_path() /
         fmt::format(".dtunet-{:08x}.receipt", checksum_of(bytes_of(file.filename().native())));
}

bool is_receipt_file(const fs::path& path) {
  return path.filename().native().starts_with(".dtunet-") && path.extension() == ".receipt";
}

void expect_own(const fs::path& file, Origin origin) {
  if (overwrites || !holds_bytes(file)) return;
  constexpr const char* kWayOut = "choose another output, or give it up with --overwrite";
  uint32_t checksum = 0;
  Origin earlier;
  std::istringstream receipt(receipt_of(file));
  if (!(receipt >> std::hex >> checksum >> earlier.contents >> earlier.place))
    fail("exists, and dtunet has no record of writing it; {}", kWayOut);
  if (checksum != checksum_of(MappedFile(file).bytes()))
    fail("was changed after dtunet wrote it; {}", kWayOut);
  if (earlier.contents != origin.contents && (origin.place == 0 || earlier.place != origin.place))
    fail("is the result of another input; {}", kWayOut);
}

void allow_overwriting() { overwrites = true; }

}  // namespace dtunet::io
