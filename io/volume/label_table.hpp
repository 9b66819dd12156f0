#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dtunet::io {

struct NamedLabel {
  int64_t label;
  std::string name;

  bool operator==(const NamedLabel&) const = default;
};

/// From rows of a label and a name, below any titles and headings. Tabs, commas, semicolons or bars
/// part the fields, and further ones are ignored. Fails unless there is a row.
std::vector<NamedLabel> read_label_table(const std::filesystem::path& path);

}  // namespace dtunet::io
