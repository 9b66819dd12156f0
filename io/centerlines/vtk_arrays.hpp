#pragma once

#include <string>
#include <vector>

#include <pugixml.hpp>

#include "io/files/bytes.hpp"

// The arrays of VTK's XML files, in all their encodings.
namespace dtunet::io {

class VtkFile {
 public:
  /// `text` must outlive this.
  explicit VtkFile(std::string_view text);

  pugi::xml_node root() const { return document_.child("VTKFile"); }

  /// Fails unless the array holds `count` numbers.
  std::vector<double> numbers(pugi::xml_node array, uint64_t count) const;
  std::string first_string(pugi::xml_node array) const;

 private:
  /// The decoded and decompressed contents of an array that is not ASCII; no more than `most`.
  Bytes contents(pugi::xml_node array, uint64_t most) const;

  pugi::xml_document document_;
  std::string_view appended_;
  bool big_endian_ = false;
};

/// Gives an array its contents, for a file whose header_type is UInt64.
void set_vtk_contents(pugi::xml_node array, std::span<const std::byte> contents);

}  // namespace dtunet::io
