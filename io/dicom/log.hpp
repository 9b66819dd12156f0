#pragma once

#include <string_view>

#include "io/dicom/image.hpp"

namespace dtunet::io::dicom {

/// The files that `dcm2niix -v 1` reports, of those that are named by their index.
std::vector<Image> images_in_log(std::string_view log);

}  // namespace dtunet::io::dicom
