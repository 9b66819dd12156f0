#pragma once

#include <deque>
#include <filesystem>

#include "io/dicom/slices.hpp"
#include "io/files/temporary_files.hpp"
#include "io/volume/stored_voxels.hpp"

namespace dtunet::io::dicom {

/// Runs dcm2niix on some files, in a scratch folder. It gives the pixels and each slice's position.
/// Its own geometry is left aside: release 1.0.20220720 shears tilted scans wrongly, and every
/// release fills in for missing slices.
class Converter {
 public:
  explicit Converter(const std::vector<std::filesystem::path>& files);

  /// One for each file.
  const std::vector<Image>& images() const { return images_; }

  /// The sorted and checked slices of one series, whose pixels live as long as this does.
  Stack stack(const std::vector<Image>& series);

 private:
  struct Run {
    int status;
    std::string log;
    std::vector<std::filesystem::path> sidecars;  // one for each volume
  };
  Run run(const std::vector<Image>& images, bool with_pixels, const char* verbosity = "1");
  void survey();
  void unpack(const Image& image);
  /// Of a run of single slices, or of one multi-frame file.
  void add_slices(const std::vector<Image>& images, Stack& stack);
  [[noreturn]] void fail_to_read(const Image& image) const;

  std::vector<std::filesystem::path> files_;
  ScratchFolder folder_;
  int runs_ = 0;
  std::vector<Image> images_;
  std::deque<StoredVoxels> pixels_;
};

}  // namespace dtunet::io::dicom
