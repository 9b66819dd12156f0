#pragma once

#include "io/dicom/image.hpp"

namespace dtunet::io::dicom {

/// The images of one volume.
struct Series {
  std::string number;  // as "5", or "5.2" where several volumes share theirs
  std::vector<Image> images;
};

/// By number. Single images, such as scouts and dose reports, are no volumes.
std::vector<Series> series_among(const std::vector<Image>& images);

/// The one with this number or, with none given, the only one. Else the error lists them.
Series choose(const std::vector<Series>& all, const std::string& number);

}  // namespace dtunet::io::dicom
