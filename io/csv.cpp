#include "io/csv.hpp"

#include <iomanip>
#include <sstream>

namespace dtunet::io {

std::string csv_text(const std::string& text) {
  // Quotes do not keep a spreadsheet from running a formula; an apostrophe does.
  const size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string::npos && text.find_first_of("=+-@\t\r\n") == first;
  std::ostringstream quoted;
  quoted << std::quoted((formula ? "'" : "") + text, '"', '"');
  return quoted.str();
}

}  // namespace dtunet::io
