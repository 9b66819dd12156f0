#include "io/dicom/log.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

namespace dtunet::io::dicom {
namespace {

/// The next three numbers, from LPS to RAS. Not scanf, which follows the host program's locale.
Vector next_vector(std::istream& numbers) {
  Vector lps;
  numbers >> lps.x() >> lps.y() >> lps.z();
  return numbers ? Vector(-lps.x(), -lps.y(), lps.z()) : Vector::Constant(NAN);
}

std::istringstream after(const std::string& line, std::string_view label) {
  const size_t at = line.find(label);
  std::istringstream rest(at == std::string::npos ? "" : line.substr(at + label.size()));
  rest.imbue(std::locale::classic());
  return rest;
}

/// Philips states each frame's position twice.
void add_position(const Vector& position, Image& image) {
  if (position.allFinite() && std::ranges::count(image.positions, position) == 0)
    image.positions.push_back(position);
}

void read_facts(std::string line, Image& image) {
  std::ranges::replace(line, 'x', ' ');
  int valid = 0;
  after(line, " img ") >> image.number;
  after(line, " ser ") >> image.series;
  after(line, " dim ") >> image.columns >> image.rows >> image.frames;
  after(line, " mm ") >> image.spacing.x() >> image.spacing.y() >> image.spacing.z();
  after(line, " valid ") >> valid;
  after(line, " ph ") >> image.is_phase;
  after(line, " echo ") >> image.echo;
  image.is_readable = valid != 0;
}

}  // namespace

std::vector<Image> images_in_log(std::string_view log) {
  std::vector<Image> images;
  Image image;
  Vector own_position = Vector::Constant(NAN);
  std::istringstream lines{std::string(log)};
  for (std::string line; std::getline(lines, line);) {
    if (line.find("gdcmconv") != std::string::npos ||
        line.find("Unsupported transfer syntax") != std::string::npos) {
      image.is_packed = true;
    } else if (line.starts_with("   Patient Position 0020,0032")) {
      std::istringstream numbers = after(line, "(#,@,X,Y,Z)");
      int64_t skipped = 0;
      numbers >> skipped >> skipped;
      add_position(next_vector(numbers), image);
    } else if (line.starts_with("DICOM file: ")) {
      after(line, "DICOM file: ") >> image.file;
    } else if (line.starts_with(" patient position (0020,0032)")) {
      std::istringstream numbers = after(line, "(0020,0032)");
      own_position = next_vector(numbers);
    } else if (line.starts_with(" orient (0020,0037)")) {
      std::istringstream numbers = after(line, "(0020,0037)");
      image.across = next_vector(numbers).normalized();
      image.down = next_vector(numbers).normalized();
    } else if (line.starts_with(" acq ")) {
      read_facts(line, image);
      // A slice may also hold the positions of the images that it refers to.
      if (image.frames == 1) image.positions.clear();
      add_position(own_position, image);
      images.push_back(std::exchange(image, {}));
    }
  }
  return images;
}

}  // namespace dtunet::io::dicom
