#include "vessel/jobs/shown_names.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

namespace dtunet::vessel {

const std::string& ShownNames::add(const std::filesystem::path& path,
                                   const std::string& dicom_name) {
  return names_[path] = dicom_name.empty() ? path.filename().native() : dicom_name;
}

std::vector<std::string> ShownNames::in(std::vector<std::string> messages) const {
  // One path may be the end of another.
  std::vector<std::pair<std::string, std::string>> names(names_.begin(), names_.end());
  std::ranges::sort(names, std::greater(), [](const auto& name) { return name.first.size(); });
  for (std::string& message : messages) {
    for (const auto& [path, name] : names) {
      if (path.find('/') != std::string::npos) {
        boost::replace_all(message, path, name);
      } else if (message.starts_with(path + ": ")) {  // elsewhere it may be a word
        message.replace(0, path.size(), name);
      }
    }
  }
  return messages;
}

}  // namespace dtunet::vessel
