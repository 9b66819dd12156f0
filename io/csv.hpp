#pragma once

#include <string>

namespace dtunet::io {

/// Any text as a field of a CSV file that stays text in a spreadsheet.
std::string csv_text(const std::string& text);

}  // namespace dtunet::io
